//! What goes between the macros' parentheses.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ExprLit, Ident, Lit, LitStr, Result, Token, parenthesized};

/// `name = ...`, `category = ...`, `level = ...`, `fields(...)`, `components(...)`, `crate = ...` and `skip`, in any order.
#[derive(Default)]
pub struct Arguments {
    pub name: Option<Expr>,
    pub category: Option<Expr>,
    /// 0 for `info`, 1 for `debug`, 2 for `trace`.
    pub level: u8,
    /// The path of the crate that the expansion uses.
    pub facade: Option<TokenStream>,
    pub fields: Vec<Field>,
    /// The type of their bundle.
    pub components: Option<TokenStream>,
    pub skip: bool,
    /// All of them, as they were written.
    pub text: TokenStream,
    /// The keywords that were given.
    given: Vec<Ident>,
}

impl Arguments {
    pub fn facade(&self) -> TokenStream {
        self.facade.clone().unwrap_or_else(|| quote::quote!(::omnitrace))
    }

    /// Fails with `reason` if one of `keywords` was given.
    pub fn refuse(&self, keywords: &[&str], reason: &str) -> Result<()> {
        match self.given.iter().find(|given| keywords.iter().any(|keyword| given == keyword)) {
            Some(keyword) => Err(Error::new(keyword.span(), format!("`{keyword}` {reason}"))),
            None => Ok(()),
        }
    }
}

impl Parse for Arguments {
    fn parse(input: ParseStream) -> Result<Self> {
        const EXPECTED: &str = r#"expected `name = "..."`, `category = "..."`, `level = "..."`, `fields(...)`, `components(...)`, `crate = path` or `skip`"#;
        let mut arguments = Self { text: input.fork().parse()?, ..Self::default() };
        while !input.is_empty() {
            let keyword = Ident::parse_any(input).map_err(|error| Error::new(error.span(), EXPECTED))?;
            if arguments.given.contains(&keyword) {
                return Err(Error::new(keyword.span(), format!("`{keyword}` is given twice")));
            }
            match keyword.to_string().as_str() {
                "name" => arguments.name = Some(input.parse::<Token![=]>().and_then(|_| text(input))?),
                "category" => {
                    arguments.category = Some(input.parse::<Token![=]>().and_then(|_| text(input))?)
                }
                "level" => arguments.level = input.parse::<Token![=]>().and_then(|_| level(input))?,
                "crate" => arguments.facade = Some(input.parse::<Token![=]>().and_then(|_| path(input))?),
                "fields" => arguments.fields = fields(input)?,
                "components" => arguments.components = Some(components(input)?),
                "skip" if input.peek(syn::token::Paren) => {
                    let message =
                        "arguments are recorded only if `fields(...)` lists them, so none needs skipping";
                    return Err(Error::new(keyword.span(), message));
                }
                "skip" => arguments.skip = true,
                _ => return Err(Error::new(keyword.span(), EXPECTED)),
            }
            arguments.given.push(keyword);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(arguments)
    }
}

/// A string literal or a constant.
fn text(input: ParseStream) -> Result<Expr> {
    match input.parse()? {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) if text.value().is_empty() => {
            Err(Error::new(text.span(), "this must not be empty"))
        }
        expression => Ok(expression),
    }
}

fn level(input: ParseStream) -> Result<u8> {
    let span = input.span();
    match input.parse::<LitStr>().map(|it| it.value().to_lowercase()).as_deref() {
        Ok("info") => Ok(0),
        Ok("debug") => Ok(1),
        Ok("trace") => Ok(2),
        _ => Err(Error::new(span, r#"expected "info", "debug" or "trace""#)),
    }
}

/// A path, with or without quotes.
fn path(input: ParseStream) -> Result<TokenStream> {
    let path: syn::Path =
        if input.peek(LitStr) { input.parse::<LitStr>()?.parse()? } else { input.parse()? };
    Ok(path.into_token_stream())
}

fn components(input: ParseStream) -> Result<TokenStream> {
    let list;
    parenthesized!(list in input);
    let types = Punctuated::<syn::Type, Token![,]>::parse_terminated(&list)?;
    // Pairs nest, so there may be any number.
    Ok(types.iter().rev().fold(quote::quote!(()), |rest, first| quote::quote!((#first, #rest))))
}

fn fields(input: ParseStream) -> Result<Vec<Field>> {
    let list;
    parenthesized!(list in input);
    let fields: Vec<_> = Punctuated::<Field, Token![,]>::parse_terminated(&list)?.into_iter().collect();
    for (index, field) in fields.iter().enumerate() {
        if fields[..index].iter().any(|earlier| earlier.key.value() == field.key.value()) {
            return Err(Error::new(
                field.key.span(),
                format!("the field `{}` is given twice", field.key.value()),
            ));
        }
    }
    Ok(fields)
}

/// `x`, `?x` or `%x`, where `x` may be `a.b`; or `key =` and then any expression, with or without a sigil.
pub struct Field {
    pub key: LitStr,
    /// The format string that a sigil stands for.
    pub format: Option<&'static str>,
    pub value: TokenStream,
}

impl Parse for Field {
    fn parse(input: ParseStream) -> Result<Self> {
        let sigil = || {
            let debug = input.parse::<Option<Token![?]>>()?.map(|_| "{:?}");
            Ok::<_, Error>(debug.or(input.parse::<Option<Token![%]>>()?.map(|_| "{}")))
        };
        let (format, span) = (sigil()?, input.span());
        let expected = |_| Error::new(span, "expected a variable, or `key = expression`");
        let path = Punctuated::<Ident, Token![.]>::parse_separated_nonempty_with(input, Ident::parse_any)
            .map_err(expected)?;
        let key = LitStr::new(
            &path.iter().map(|part| part.unraw().to_string()).collect::<Vec<_>>().join("."),
            span,
        );
        if format.is_none() && input.parse::<Option<Token![=]>>()?.is_some() {
            Ok(Self { key, format: sigil()?, value: input.parse::<Expr>()?.into_token_stream() })
        } else if input.is_empty() || input.peek(Token![,]) {
            Ok(Self { key, format, value: path.into_token_stream() })
        } else {
            Err(Error::new(span, "an expression needs a key: write `key = expression`"))
        }
    }
}

/// The input of `region!` and `mark!`: the facade's `$crate`, a name, and further arguments.
pub struct Call {
    pub facade: TokenStream,
    pub name: Expr,
    pub arguments: Arguments,
}

impl Parse for Call {
    fn parse(input: ParseStream) -> Result<Self> {
        let (facade, name) = (input.parse::<TokenTree>()?.into(), text(input)?);
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
        let arguments: Arguments = input.parse()?;
        arguments.refuse(&["name", "skip", "crate"], "belongs to `#[instrument]`")?;
        Ok(Self { facade, name, arguments })
    }
}
