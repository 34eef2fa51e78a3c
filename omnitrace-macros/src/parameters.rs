//! Moves the parameters of an `async fn` into the `async` block that its body becomes.
//!
//! Left alone, the block would take the parameters that the body names and drop them in the order of their use, and the
//! others would be dropped after it. So it starts by binding each one anew, as the compiler does for the function.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, FnArg, Ident, Pat, PatIdent, PatType, Signature, parse_quote};

use crate::arguments::Field;

/// The parameters of one function.
#[derive(Default)]
pub struct Parameters {
    /// The block's first statements.
    pub rebinding: TokenStream,
    /// Those that were patterns. They have names now, and only the block takes them apart.
    patterns: Vec<Pattern>,
}

struct Pattern {
    conditions: Vec<Attribute>,
    name: Ident,
    pattern: Box<Pat>,
}

impl Parameters {
    /// Gives a name to each parameter that has none. One that a field names counts as used.
    pub fn take(signature: &mut Signature, fields: &[Field]) -> Self {
        let in_fields = words(fields.iter().map(|field| field.value.clone()).collect());
        let mut parameters = Self::default();
        for (position, input) in signature.inputs.iter_mut().enumerate() {
            match input {
                // `self` cannot be bound anew. Captured whole, it is dropped after the block's variables, as is right.
                FnArg::Receiver(receiver) => {
                    let (conditions, name) = (named(&receiver.attrs, &["cfg"]), receiver.self_token);
                    parameters.rebinding.extend(quote!(#(#conditions)* let _ = &#name;));
                }
                FnArg::Typed(parameter) => parameters.rebind(parameter, position, &in_fields),
            }
        }
        parameters
    }

    fn rebind(&mut self, parameter: &mut PatType, position: usize, in_fields: &[String]) {
        let conditions = named(&parameter.attrs, &["cfg"]);
        let mut lints = named(&parameter.attrs, &["allow", "expect", "warn", "deny", "forbid"]);
        if words(parameter.pat.to_token_stream()).iter().any(|word| in_fields.contains(word)) {
            lints.insert(0, parse_quote!(#[allow(unused_variables)]));
        }
        parameter.attrs.retain(|attribute| !attribute.path().is_ident("expect"));
        let pattern = parameter.pat.clone();
        if let Some(PatIdent { ident, mutability, .. }) = variable(&pattern) {
            // A field's expression may still change it outside the block.
            parameter.attrs.extend(mutability.map(|_| parse_quote!(#[allow(unused_mut)])));
            let unasked = ident.to_string().starts_with('_').then(
                || quote!(#[allow(clippy::used_underscore_binding, clippy::no_effect_underscore_binding)]),
            );
            self.rebinding.extend(quote!(#(#conditions)* #(#lints)* #unasked let #pattern = #ident;));
        } else {
            let name = format_ident!("argument_{position}", span = Span::mixed_site());
            *parameter.pat = parse_quote!(mut #name);
            self.rebinding.extend(quote! {
                #(#conditions)* let mut #name = #name;
                #(#conditions)* #(#lints)* let #pattern = #name;
            });
            self.patterns.push(Pattern { conditions, name, pattern });
        }
    }

    /// Evaluates an `Option` outside the block, where it sees the variables of the patterns too. The guard of a match
    /// arm has them with their own types, and one that fails has moved nothing.
    pub fn in_sight(&self, option: TokenStream) -> TokenStream {
        let value = Ident::new("value", Span::mixed_site());
        let binding = self.patterns.iter().filter(|it| !matches!(*it.pattern, Pat::Wild(_)));
        binding.fold(option, |option, Pattern { conditions, name, pattern }| {
            let predicates = conditions.iter().filter_map(|it| Some(&it.meta.require_list().ok()?.tokens));
            let without = (!conditions.is_empty())
                .then(|| quote!(#[cfg(not(all(#(#predicates),*)))] { #value = #option; }));
            quote!({
                let mut #value = ::core::option::Option::None;
                #(#conditions)*
                #[allow(unused_variables, unused_mut, unused_parens)]
                match #name {
                    #pattern if { #value = #option; false } => ::core::unreachable!(),
                    _ => {}
                }
                #without
                #value
            })
        })
    }
}

/// The variable that takes the whole value, if that is all there is to the pattern.
fn variable(pattern: &Pat) -> Option<&PatIdent> {
    let Pat::Ident(plain @ PatIdent { by_ref: None, subpat: None, .. }) = pattern else { return None };
    let is_unit_struct = plain.ident.to_string().starts_with(char::is_uppercase);
    (!is_unit_struct).then_some(plain)
}

fn named(attributes: &[Attribute], names: &[&str]) -> Vec<Attribute> {
    attributes.iter().filter(|it| names.iter().any(|name| it.path().is_ident(name))).cloned().collect()
}

fn words(tokens: TokenStream) -> Vec<String> {
    let of_token = |token| match token {
        TokenTree::Group(group) => words(group.stream()),
        TokenTree::Ident(word) => vec![word.to_string()],
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(of_token).collect()
}
