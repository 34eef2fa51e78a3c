//! The macros of omnitrace. Use the `omnitrace` crate, which re-exports and documents them.

#![forbid(unsafe_code)]

mod arguments;
mod event;
mod item;
mod own_attribute;
mod parameters;

use proc_macro::TokenStream;
use syn::parse_macro_input;

use crate::arguments::{Arguments, Call};

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn instrument(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(item, |item| item::instrument(&syn::parse(arguments)?, item))
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn instrument_for_marks(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(item, |item| {
        let mut arguments: Arguments = syn::parse(arguments)?;
        arguments.facade.get_or_insert_with(|| quote::quote!(::omnitrace_marks));
        arguments.refuse(&["components"], "needs the crate `omnitrace`")?;
        item::instrument(&arguments, item)
    })
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn main(arguments: TokenStream, item: TokenStream) -> TokenStream {
    expand(item, |item| item::main(arguments.into(), item))
}

#[doc(hidden)]
#[proc_macro]
pub fn region(input: TokenStream) -> TokenStream {
    let Call { facade, name, arguments } = parse_macro_input!(input);
    event::region(&facade, event::named_site(&facade, &name, &arguments), &arguments).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn mark(input: TokenStream) -> TokenStream {
    let Call { facade, name, arguments } = parse_macro_input!(input);
    if let Err(error) = arguments.refuse(&["components"], "belongs to a region; a mark lasts no time") {
        return error.into_compile_error().into();
    }
    event::mark(&facade, event::named_site(&facade, &name, &arguments), &arguments).into()
}

/// The item survives any fault, so that one mistake gives one error and editors keep working. One that does
/// not parse is left to the compiler, whose message is better.
fn expand(tokens: TokenStream, change: impl FnOnce(&mut syn::Item) -> syn::Result<()>) -> TokenStream {
    let Ok(mut item) = syn::parse(tokens.clone()) else { return tokens };
    match change(&mut item) {
        Ok(()) => quote::quote!(#item).into(),
        Err(error) => TokenStream::from_iter([error.into_compile_error().into(), tokens]),
    }
}
