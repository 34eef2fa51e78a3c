//! The code for one call site.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident};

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
    at_level(facade, arguments, quote!({ #site #enter }))
}

/// A call site of a finer level is passed over unless that level is wanted.
fn at_level(facade: &TokenStream, arguments: &Arguments, block: TokenStream) -> TokenStream {
    match arguments.level {
        0 => block,
        level => {
            quote!({ if #facade::__private::wants_level(#level) #block else { #facade::__private::Inert::inert() } })
        }
    }
}

pub fn mark(facade: &TokenStream, site: TokenStream, arguments: &Arguments) -> TokenStream {
    let mark = with_fields(facade, &arguments.fields, |event| quote!(#event.mark()), quote!(()));
    at_level(facade, arguments, quote!({ #site #mark }))
}

/// One call of something asynchronous.
pub struct AsyncCall {
    /// The statement that declares it.
    pub declaration: TokenStream,
    variable: Ident,
    bundle: TokenStream,
    bundles: TokenStream,
}

impl AsyncCall {
    pub fn new(
        facade: &TokenStream,
        site: TokenStream,
        arguments: &Arguments,
        parameters: &Parameters,
    ) -> Self {
        let none = quote!(::core::option::Option::None);
        let fields = (!arguments.fields.is_empty()).then(|| {
            let fields = parameters.in_sight(evaluated(facade, &arguments.fields));
            quote!(.with(#fields))
        });
        let (bundle, bundles) = arguments.components.clone().map_or((quote!(()), none), |bundle| {
            let bundles = bundles(facade);
            (bundle, quote!(::core::option::Option::Some(#bundles)))
        });
        let variable = Ident::new("call", Span::mixed_site());
        let call = at_level(
            facade,
            arguments,
            quote!({ #site #facade::__private::Call::new(&__OMNITRACE_SITE) #fields }),
        );
        Self {
            declaration: quote!(#[allow(unused_mut)] let mut #variable: #facade::__private::Call = #call;),
            variable,
            bundle,
            bundles,
        }
    }

    /// A statement after which the rest of the function counts as a first poll.
    pub fn prelude(&self) -> TokenStream {
        let (Self { variable, bundle, bundles, .. }, guard) =
            (self, Ident::new("_prelude", Span::mixed_site()));
        quote!(let #guard = #variable.prelude::<#bundle>(#bundles);)
    }

    /// A statement that moves it into an `async` block.
    pub fn captured(&self) -> TokenStream {
        let variable = &self.variable;
        quote!(let mut #variable = #variable;)
    }

    /// Statements that await a future, with a region for each poll. Inside `pin!`, other attributes could not read it.
    pub fn polls(&self, future: TokenStream) -> TokenStream {
        let (Self { variable, bundle, bundles, .. }, pinned) =
            (self, Ident::new("future", Span::mixed_site()));
        quote! {
            let #pinned = #future;
            let #pinned = ::core::pin::pin!(#pinned);
            #variable.run::<#bundle, _>(#pinned, #bundles).await
        }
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
