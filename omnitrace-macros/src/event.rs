//! The code for one call site.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Expr, Ident};

use crate::arguments::{Arguments, Field};
use crate::parameters::Parameters;

/// Declares `__OMNITRACE_SITE`. `span` gives its file and line.
fn site(
    facade: &TokenStream,
    constructor: TokenStream,
    text: TokenStream,
    span: Span,
    arguments: &Arguments,
) -> TokenStream {
    let category = arguments.category.as_ref().map_or(quote!("user"), |category| quote!(#category));
    let place = quote_spanned!(span=> ::core::file!(), ::core::line!());
    quote! {
        static __OMNITRACE_SITE: #facade::__private::Site = #facade::__private::Site::#constructor(#text, #category, #place);
    }
}

pub fn named_site(facade: &TokenStream, name: &Expr, arguments: &Arguments) -> TokenStream {
    site(facade, quote!(named), quote!(#name), name.span(), arguments)
}

/// The compiler knows a function's path, and tells it as part of the type name of an item inside it.
pub fn function_site(facade: &TokenStream, function: &Ident, arguments: &Arguments) -> TokenStream {
    if let Some(name) = &arguments.name {
        return site(facade, quote!(named), quote!(#name), function.span(), arguments);
    }
    let site = site(facade, quote!(function), quote!(__omnitrace_path), function.span(), arguments);
    quote! {
        fn __omnitrace_path() -> &'static str {
            ::core::any::type_name_of_val(&__omnitrace_path)
        }
        #site
    }
}

/// An expression that begins the region, and gives its guard.
pub fn region(facade: &TokenStream, site: TokenStream, arguments: &Arguments) -> TokenStream {
    let plain = quote!(__OMNITRACE_SITE.enter());
    let enter = match (&arguments.components, &arguments.fields[..]) {
        (Some(bundle), fields) => {
            let (fields, bundles) = (evaluated(facade, fields), bundles(facade));
            quote!(__OMNITRACE_SITE.measure::<#bundle>(#fields, #bundles))
        }
        (None, []) => plain,
        (None, fields) => with_fields(facade, fields, |event| quote!(#event.enter()), plain),
    };
    quote!({ #site #enter })
}

pub fn mark(facade: &TokenStream, site: TokenStream, arguments: &Arguments) -> TokenStream {
    let mark = with_fields(facade, &arguments.fields, |event| quote!(#event.mark()), quote!(()));
    quote!({ #site #mark })
}

/// Statements that run `body` as a future of its own, with a region for each poll.
pub fn polls(
    facade: &TokenStream,
    site: TokenStream,
    arguments: &Arguments,
    parameters: &Parameters,
    body: &Block,
) -> TokenStream {
    let none = quote!(::core::option::Option::None);
    let fields = if arguments.fields.is_empty() {
        none.clone()
    } else {
        parameters.in_sight(evaluated(facade, &arguments.fields))
    };
    let rebinding = &parameters.rebinding;
    let (bundle, bundles) = arguments.components.clone().map_or((quote!(()), none), |bundle| {
        let bundles = bundles(facade);
        (bundle, quote!(::core::option::Option::Some(#bundles)))
    });
    let [call, future] = ["call", "future"].map(|name| Ident::new(name, Span::mixed_site()));
    quote! {
        let #call = { #site #facade::__private::Call::new(&__OMNITRACE_SITE, #fields) };
        let #future = async move { #rebinding #body };
        let #future = ::core::pin::pin!(#future);
        #call.run::<#bundle, _>(#future, #bundles).await
    }
}

fn bundles(facade: &TokenStream) -> TokenStream {
    quote!({
        static __OMNITRACE_BUNDLES: #facade::__private::Bundles = #facade::__private::Bundles::new();
        &__OMNITRACE_BUNDLES
    })
}

/// An `Option` of the fields.
fn evaluated(facade: &TokenStream, fields: &[Field]) -> TokenStream {
    with_fields(
        facade,
        fields,
        |event| quote!(::core::option::Option::Some(#event)),
        quote!(::core::option::Option::None),
    )
}

/// Evaluates the fields and gives what `then` makes of them if the event is wanted; else gives `otherwise`.
fn with_fields(
    facade: &TokenStream,
    fields: &[Field],
    then: impl FnOnce(&Ident) -> TokenStream,
    otherwise: TokenStream,
) -> TokenStream {
    let event = Ident::new("event", Span::mixed_site());
    let then = then(&event);
    let mutable = (!fields.is_empty()).then(|| quote!(mut));
    let additions = fields.iter().map(|Field { key, format, value }| {
        let key = quote!({
            static __OMNITRACE_KEY: #facade::__private::Key = #facade::__private::Key::new(#key);
            &__OMNITRACE_KEY
        });
        match format {
            Some(format) => quote_spanned!(value.span()=> #event.add_formatted(#key, ::core::format_args!(#format, #value));),
            None => quote_spanned!(value.span()=> #event.add(#key, &(#value));),
        }
    });
    quote! {
        match __OMNITRACE_SITE.fields() {
            ::core::option::Option::Some(#mutable #event) => {
                #(#additions)*
                #then
            }
            ::core::option::Option::None => #otherwise,
        }
    }
}
