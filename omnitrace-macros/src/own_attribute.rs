//! Whether a member of an instrumented block decides for itself.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token};

use crate::arguments::Arguments;

/// When a member has an `#[instrument]` of ours, or is a naked function, which can hold no code of ours.
pub enum Own {
    Never,
    Always,
    /// Where this predicate of `cfg` holds.
    If(TokenStream),
}

pub fn of(attributes: &[Attribute], facade: &TokenStream) -> Own {
    let conditions = Vec::from_iter(attributes.iter().flat_map(|it| conditions(&it.meta, facade)));
    match &conditions[..] {
        [] => Own::Never,
        _ if conditions.iter().any(Vec::is_empty) => Own::Always,
        _ => Own::If(quote!(any(#(all(#(#conditions),*)),*))),
    }
}

/// For each such attribute in this one, the predicates of the `cfg_attr`s around it.
fn conditions(meta: &Meta, facade: &TokenStream) -> Vec<Vec<TokenStream>> {
    if !meta.path().is_ident("cfg_attr") {
        return Vec::from_iter(decides(meta, facade).then(Vec::new));
    }
    let mut tokens = meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default().into_iter();
    let predicate = TokenStream::from_iter(tokens.by_ref().take_while(|token| token.to_string() != ","));
    let inner = syn::parse::Parser::parse2(Punctuated::<Meta, Token![,]>::parse_terminated, tokens.collect());
    let inner = inner.unwrap_or_default().into_iter().flat_map(|meta| conditions(&meta, facade));
    inner.map(|rest| [predicate.clone()].into_iter().chain(rest).collect()).collect()
}

fn decides(meta: &Meta, facade: &TokenStream) -> bool {
    let text = |tokens: &dyn ToTokens| tokens.to_token_stream().to_string().replace(' ', "");
    let path = text(meta.path());
    match path.trim_start_matches("::").strip_suffix("instrument") {
        // A macro cannot see imports. Arguments that are not ours show that it is `tracing`'s.
        Some("") => meta.require_list().map_or(true, |list| list.parse_args::<Arguments>().is_ok()),
        Some(owner) => ["omnitrace", "omnitrace_marks", text(facade).trim_start_matches("::")]
            .contains(&owner.trim_end_matches("::")),
        None => text(meta) == "unsafe(naked)",
    }
}
