//! What the attributes do to functions, `impl` blocks and modules.
//!
//! A function only gains a first statement. Its signature and its body stay the user's, so generics,
//! `impl Trait`, `?`, early returns and unwinding work as they did. The body of an `async fn` goes into an
//! `async` block, with its parameters.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Block, Error, Ident, ImplItem, Item, Pat, Result, ReturnType, Signature, Stmt, parse_quote,
};

use crate::arguments::Arguments;
use crate::event;
use crate::parameters::Parameters;

const SESSION: &str = "__omnitrace_session";

pub fn main(arguments: TokenStream, item: &mut Item) -> Result<()> {
    if !arguments.is_empty() {
        let message =
            "`#[omnitrace::main]` takes no arguments; for settings, use `omnitrace::Session::builder()`";
        return Err(Error::new_spanned(arguments, message));
    }
    let Item::Fn(function) = item else {
        return Err(Error::new(Span::call_site(), "`#[omnitrace::main]` goes on a function"));
    };
    let session = Ident::new(SESSION, Span::mixed_site());
    function.block.stmts.insert(0, parse_quote!(let #session = ::omnitrace::__private::main_session();));
    Ok(())
}

pub fn instrument(arguments: &Arguments, item: &mut Item) -> Result<()> {
    if arguments.skip {
        return arguments
            .refuse(&["name", "category", "fields", "components"], "has no effect beside `skip`");
    }
    match item {
        Item::Fn(function) => match &function.sig.constness {
            Some(token) => Err(Error::new_spanned(
                token,
                "a `const fn` cannot be instrumented: it may run at compile time",
            )),
            None => instrument_function(arguments, &mut function.sig, &mut function.block),
        },
        Item::Impl(_) | Item::Mod(syn::ItemMod { content: Some(_), .. }) => {
            arguments.refuse(
                &["name", "fields"],
                "is for one function; put it on an `#[instrument]` of that function",
            )?;
            instrument_inside(arguments, item)
        }
        _ => Err(Error::new(
            Span::call_site(),
            "`#[instrument]` goes on a function with a body, an `impl` block or an inline module",
        )),
    }
}

fn instrument_inside(arguments: &Arguments, item: &mut Item) -> Result<()> {
    let member = |attributes: &[Attribute], signature: &mut Signature, body: &mut Block| {
        let left_alone = signature.constness.is_some() || decides_itself(attributes);
        if left_alone { Ok(()) } else { instrument_function(arguments, signature, body) }
    };
    match item {
        Item::Fn(function) => member(&function.attrs, &mut function.sig, &mut function.block),
        Item::Impl(block) if !decides_itself(&block.attrs) => {
            block.items.iter_mut().try_for_each(|item| match item {
                ImplItem::Fn(method) => member(&method.attrs, &mut method.sig, &mut method.block),
                _ => Ok(()),
            })
        }
        Item::Mod(module) if !decides_itself(&module.attrs) => module
            .content
            .iter_mut()
            .flat_map(|(_, items)| items)
            .try_for_each(|item| instrument_inside(arguments, item)),
        _ => Ok(()),
    }
}

/// Whether an item has an `#[instrument]` of its own, or is a naked function, which can hold no code of ours.
fn decides_itself(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        let text = attribute.meta.to_token_stream().to_string().replace(' ', "");
        let path = text.split('(').next().unwrap_or_default().trim_start_matches("::");
        matches!(path, "instrument" | "omnitrace::instrument") || text == "unsafe(naked)"
    })
}

fn instrument_function(arguments: &Arguments, signature: &mut Signature, body: &mut Block) -> Result<()> {
    let facade = quote!(::omnitrace);
    let site = event::function_site(&facade, &signature.ident, arguments);
    // `#[omnitrace::main]` may have been here first, and its session must start before the region.
    let session = matches!(body.stmts.first(), Some(Stmt::Local(local)) if matches!(&local.pat, Pat::Ident(it) if it.ident == SESSION));
    if signature.asyncness.is_some() {
        // The user's braces carry the user's edition, which decides when the last expression's temporaries end.
        let mut inner = Block { brace_token: body.brace_token, stmts: body.stmts.split_off(session.into()) };
        inner.stmts.insert(0, output_hint(&signature.output));
        let polls = event::polls(&facade, site, arguments, &Parameters::take(signature), &inner);
        let polls: Block = parse_quote!({ #polls });
        body.stmts.extend(polls.stmts);
    } else {
        let (guard, enter) =
            (Ident::new("__omnitrace_region", Span::mixed_site()), event::region(&facade, site, arguments));
        body.stmts.insert(session.into(), parse_quote!(let #guard = #enter;));
    }
    Ok(())
}

/// An `async` block declares no type. A first `return` of the function's type lets its other values coerce to it.
fn output_hint(output: &ReturnType) -> Stmt {
    fn is_unwritable(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Group(group) => is_unwritable(group.stream()),
            token => matches!(token.to_string().as_str(), "impl" | "!"),
        })
    }
    match output {
        ReturnType::Type(_, output) if !is_unwritable(output.to_token_stream()) => parse_quote! {
            if let ::core::option::Option::Some(never) = ::core::option::Option::None::<#output> {
                return never;
            }
        },
        // Any statement spares a body of one expression the warning about its braces.
        _ => parse_quote!(let () = ();),
    }
}
