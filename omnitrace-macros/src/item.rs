//! What the attributes do to functions, `impl` blocks, traits and modules.
//!
//! A function only gains a first statement. Its signature and its body stay the user's, so generics,
//! `impl Trait`, `?`, early returns and unwinding work as they did. The body of an `async fn` goes into an
//! `async` block, with its parameters. A function that ends in such a block, as `async_trait` makes them, is measured
//! like an `async fn`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Block, Error, Expr, ExprAsync, Ident, ImplItem, Item, Pat, Result, ReturnType, Signature,
    Stmt, TraitItem, parse_quote,
};

use crate::arguments::Arguments;
use crate::event::{self, AsyncCall};
use crate::own_attribute::{self, Own};
use crate::parameters::Parameters;

const SESSION: &str = "__omnitrace_session";

pub fn main(arguments: TokenStream, item: &mut Item) -> Result<()> {
    let is_only_crate = |it: &Arguments| {
        it.facade.is_some()
            && it.refuse(&["name", "category", "level", "fields", "components", "skip"], "").is_ok()
    };
    let facade = match syn::parse2(arguments.clone()).ok().filter(is_only_crate).and_then(|it| it.facade) {
        Some(facade) => facade,
        None if arguments.is_empty() => quote!(::omnitrace),
        None => {
            let message = "`#[omnitrace::main]` takes only `crate = path`; for settings, use `omnitrace::Session::builder()`";
            return Err(Error::new_spanned(arguments, message));
        }
    };
    let Item::Fn(function) = item else {
        return Err(Error::new(Span::call_site(), "`#[omnitrace::main]` goes on a function"));
    };
    let session = Ident::new(SESSION, Span::mixed_site());
    function.block.stmts.insert(
        leading_items(&function.block.stmts),
        parse_quote!(let #session = #facade::__private::main_session();),
    );
    Ok(())
}

pub fn instrument(arguments: &Arguments, item: &mut Item) -> Result<()> {
    if arguments.skip {
        return arguments
            .refuse(&["name", "category", "level", "fields", "components"], "has no effect beside `skip`");
    }
    match item {
        Item::Fn(function) => match &function.sig.constness {
            Some(token) => Err(Error::new_spanned(
                token,
                "a `const fn` cannot be instrumented: it may run at compile time",
            )),
            None => {
                instrument_function(arguments, &mut function.sig, &mut function.block);
                Ok(())
            }
        },
        Item::Impl(_) | Item::Trait(_) | Item::Mod(syn::ItemMod { content: Some(_), .. }) => {
            arguments.refuse(
                &["name", "fields"],
                "is for one function; put it on an `#[instrument]` of that function",
            )?;
            instrument_members(arguments, item);
            Ok(())
        }
        _ => Err(Error::new(
            Span::call_site(),
            "`#[instrument]` goes on a function with a body, an `impl` block, a trait or an inline module",
        )),
    }
}

fn instrument_members(arguments: &Arguments, item: &mut Item) {
    let function = |attributes: &mut Vec<Attribute>, signature: &mut Signature, body: &mut Block| {
        if signature.constness.is_none() && is_left_to_us(arguments, attributes) {
            instrument_function(arguments, signature, body);
        }
    };
    match item {
        Item::Fn(it) => function(&mut it.attrs, &mut it.sig, &mut it.block),
        Item::Impl(block) => {
            for item in &mut block.items {
                if let ImplItem::Fn(it) = item {
                    function(&mut it.attrs, &mut it.sig, &mut it.block);
                }
            }
        }
        Item::Trait(declaration) => {
            for item in &mut declaration.items {
                if let TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(body), .. }) = item {
                    function(attrs, sig, body);
                }
            }
        }
        Item::Mod(module) => {
            for item in module.content.iter_mut().flat_map(|(_, items)| items) {
                let is_ours = match item {
                    Item::Impl(syn::ItemImpl { attrs, .. })
                    | Item::Trait(syn::ItemTrait { attrs, .. })
                    | Item::Mod(syn::ItemMod { attrs, content: Some(_), .. }) => {
                        is_left_to_us(arguments, attrs)
                    }
                    _ => true,
                };
                if is_ours {
                    instrument_members(arguments, item);
                }
            }
        }
        _ => {}
    }
}

/// Whether a member takes the arguments of the block around it. Where a `cfg_attr` decides that, the member gets an
/// attribute with those arguments for the other case.
fn is_left_to_us(arguments: &Arguments, attributes: &mut Vec<Attribute>) -> bool {
    let (facade, text) = (arguments.facade(), &arguments.text);
    match own_attribute::of(attributes, &facade) {
        Own::Never => return true,
        Own::Always => {}
        Own::If(condition) => {
            attributes.push(parse_quote!(#[cfg_attr(not(#condition), #facade::instrument(#text))]))
        }
    }
    false
}

fn instrument_function(arguments: &Arguments, signature: &mut Signature, body: &mut Block) {
    let facade = arguments.facade();
    let site = event::function_site(&facade, &signature.ident, arguments);
    // `#[omnitrace::main]` may have been here first, and its session must start before the region.
    let is_session = |it: &Stmt| matches!(it, Stmt::Local(local) if matches!(&local.pat, Pat::Ident(it) if it.ident == SESSION));
    let mut own = std::mem::take(&mut body.stmts);
    let session = own.iter().position(is_session).map(|at| own.remove(at));
    let has_prelude = own.len() > leading_items(&own) + 1;
    let first = if signature.asyncness.is_some() {
        // The user's braces carry the user's edition, which decides when the last expression's temporaries end.
        let mut inner = Block { brace_token: body.brace_token, stmts: std::mem::take(&mut own) };
        inner.stmts.insert(leading_items(&inner.stmts), output_hint(&signature.output));
        let parameters = Parameters::take(signature, &arguments.fields);
        let (call, rebinding) =
            (AsyncCall::new(&facade, site, arguments, &parameters), &parameters.rebinding);
        let (polls, declaration) = (call.polls(quote!(async move { #rebinding #inner })), call.declaration);
        quote!(#declaration #polls)
    } else if let Some(returned) = returned_future(&mut own) {
        let call = AsyncCall::new(&facade, site, arguments, &Parameters::default());
        let (captured, polls) = (call.captured(), call.polls(returned.to_token_stream()));
        returned.block = parse_quote!({ #captured #polls });
        let (prelude, declaration) = (has_prelude.then(|| call.prelude()), call.declaration);
        quote!(#declaration #prelude)
    } else {
        let guard = Ident::new("__omnitrace_region", Span::mixed_site());
        let enter = event::region(&facade, site, arguments);
        quote!(let #guard = #enter;)
    };
    let first: Block = parse_quote!({ #first });
    let items = leading_items(&own);
    own.splice(items..items, session.into_iter().chain(first.stmts));
    body.stmts = own;
}

/// Our statements go after these, or clippy would find items after a statement that the user never wrote.
fn leading_items(body: &[Stmt]) -> usize {
    body.iter().take_while(|it| matches!(it, Stmt::Item(_))).count()
}

/// The `async` block that a body ends in, by itself or in `Box::pin`.
fn returned_future(body: &mut [Stmt]) -> Option<&mut ExprAsync> {
    let Stmt::Expr(last, None) = body.last_mut()? else { return None };
    match last {
        Expr::Async(block) => Some(block),
        Expr::Call(call)
            if call.func.to_token_stream().to_string().replace(' ', "").ends_with("Box::pin") =>
        {
            if let Expr::Async(block) = call.args.first_mut()? {
                Some(block)
            } else {
                None
            }
        }
        _ => None,
    }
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
