//! The grammar of a `kernels!` block.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::{
    Attribute, Error, GenericArgument, GenericParam, Generics, Ident, LitStr, PathArguments,
    Result, Token, Type, Visibility,
    ext::IdentExt,
    parenthesized,
    parse::{Parse, ParseStream, Parser},
    token::Paren,
};

use super::clause::Clause;

mod keyword {
    syn::custom_keyword!(safe);
    syn::custom_keyword!(over);
}

pub(super) struct Block {
    /// The path of `cl_hl`.
    pub(super) root: TokenTree,
    pub(super) attributes: Vec<Attribute>,
    pub(super) visibility: Visibility,
    pub(super) ident: Ident,
    pub(super) generics: Generics,
    /// The source's name for each generic parameter.
    pub(super) generic_names: Vec<String>,
    /// What `new` takes besides a context.
    pub(super) settings: Vec<(Ident, Type)>,
    pub(super) source: TokenStream,
    pub(super) kernels: Vec<Kernel>,
}

pub(super) struct Kernel {
    pub(super) attributes: Vec<Attribute>,
    pub(super) visibility: Visibility,
    pub(super) is_safe: bool,
    /// Where it says `safe` or `unsafe`.
    pub(super) promise: Span,
    pub(super) ident: Ident,
    /// Its name in the source.
    pub(super) name: String,
    pub(super) parameters: Vec<Parameter>,
    pub(super) range: Option<Clause>,
    pub(super) conditions: Vec<Clause>,
}

pub(super) struct Parameter {
    pub(super) ident: Ident,
    pub(super) options: Options,
    pub(super) of: Type,
    /// What is passed for it, if the caller passes nothing.
    pub(super) value: Option<Clause>,
}

/// What `#[cl(…)]` says.
#[derive(Default)]
pub(super) struct Options {
    pub(super) name: String,
    pub(super) unchecked: bool,
    pub(super) write_only: bool,
}

/// `&[T]` or `&mut [T]`, perhaps in an `Option`.
pub(super) struct Slice<'a> {
    pub(super) element: &'a Type,
    pub(super) is_mutable: bool,
    pub(super) is_optional: bool,
}

impl Parse for Block {
    fn parse(input: ParseStream) -> Result<Self> {
        let root = input.parse()?;
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let is_unsafe = input.parse::<Option<Token![unsafe]>>()?.is_some();
        input.parse::<Token![struct]>()?;
        let (ident, mut generics): (Ident, Generics) = (input.parse()?, input.parse()?);
        let generic_names = generics
            .params
            .iter_mut()
            .map(generic_name)
            .collect::<Result<_>>()?;
        let mut settings = Vec::new();
        if input.peek(Paren) {
            let inner;
            parenthesized!(inner in input);
            settings.extend(inner.parse_terminated(name_and_type, Token![,])?);
        }
        input.parse::<Token![=]>()?;
        let mut source = Vec::from_iter(input.parse::<TokenStream>()?);
        let kernels = match source.pop() {
            Some(TokenTree::Group(body))
                if body.delimiter() == Delimiter::Brace && !source.is_empty() =>
            {
                kernels.parse2(body.stream())?
            }
            last => {
                let span = last.map_or(ident.span(), |it| it.span());
                return Err(Error::new(
                    span,
                    "expected the source, then the kernels in braces",
                ));
            }
        };
        if !is_unsafe && let Some(kernel) = kernels.iter().find(|it| it.is_safe) {
            let reason = "`safe` is a promise about the source: write `unsafe struct` to make it";
            return Err(Error::new(kernel.promise, reason));
        }
        Ok(Self {
            root,
            attributes,
            visibility,
            ident,
            generics,
            generic_names,
            settings,
            source: source.into_iter().collect(),
            kernels,
        })
    }
}

fn generic_name(parameter: &mut GenericParam) -> Result<String> {
    let (attributes, ident) = match parameter {
        GenericParam::Type(it) => (&mut it.attrs, &it.ident),
        GenericParam::Const(it) => (&mut it.attrs, &it.ident),
        other => {
            return Err(Error::new_spanned(
                other,
                "kernels borrow nothing between calls",
            ));
        }
    };
    Ok(Options::take(attributes, ident, false)?.name)
}

fn name_and_type(input: ParseStream) -> Result<(Ident, Type)> {
    let ident = input.parse()?;
    input.parse::<Token![:]>()?;
    Ok((ident, input.parse()?))
}

fn kernels(input: ParseStream) -> Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    while !input.is_empty() {
        kernels.push(input.parse()?);
    }
    Ok(kernels)
}

impl Parse for Kernel {
    fn parse(input: ParseStream) -> Result<Self> {
        let (mut attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let is_safe = input.peek(keyword::safe);
        if !is_safe && !input.peek(Token![unsafe]) {
            return Err(input.error("expected `safe fn` or `unsafe fn`"));
        }
        let promise = input.call(Ident::parse_any)?.span();
        input.parse::<Token![fn]>()?;
        let ident: Ident = input.parse()?;
        let name = Options::take(&mut attributes, &ident, false)?.name;
        let inner;
        parenthesized!(inner in input);
        let parameters = Vec::from_iter(inner.parse_terminated(Parameter::parse, Token![,])?);
        let over = input.parse::<Option<keyword::over>>()?;
        let range = over.map(|_| input.parse()).transpose()?;
        if is_safe && range.is_none() {
            let reason =
                "a safe kernel fixes its range: add `over` and a size, as in `over x.len()`";
            return Err(Error::new(ident.span(), reason));
        }
        let mut conditions = Vec::new();
        if input.parse::<Option<Token![where]>>()?.is_some() {
            conditions.extend(input.parse::<Clause>()?.conjuncts());
            while input.parse::<Option<Token![,]>>()?.is_some() && !input.peek(Token![;]) {
                conditions.extend(input.parse::<Clause>()?.conjuncts());
            }
        }
        input.parse::<Token![;]>()?;
        Ok(Self {
            attributes,
            visibility,
            is_safe,
            promise,
            ident,
            name,
            parameters,
            range,
            conditions,
        })
    }
}

impl Kernel {
    pub(super) fn has_parameter(&self, ident: &Ident) -> bool {
        self.parameters.iter().any(|it| it.ident == *ident)
    }

    /// Whether any of its expressions uses this setting of the block.
    pub(super) fn uses(&self, setting: &Ident) -> bool {
        let values = self.parameters.iter().flat_map(|it| &it.value);
        let mut clauses = values.chain(&self.range).chain(&self.conditions);
        !self.has_parameter(setting) && clauses.any(|it| it.mentions(setting))
    }
}

impl Parse for Parameter {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut attributes = input.call(Attribute::parse_outer)?;
        let (ident, of) = name_and_type(input)?;
        let options = Options::take(&mut attributes, &ident, true)?;
        if let Some(other) = attributes.first() {
            return Err(Error::new_spanned(
                other,
                "a parameter takes only `#[cl(…)]`",
            ));
        }
        let equals = input.parse::<Option<Token![=]>>()?;
        let value = equals.map(|_| input.parse()).transpose()?;
        let parameter = Self {
            ident,
            options,
            of,
            value,
        };
        let (slice, span) = (parameter.slice(), parameter.ident.span());
        if slice.is_some() && parameter.value.is_some() {
            return Err(Error::new(
                span,
                "a slice comes from the caller, so it has no `=`",
            ));
        }
        if parameter.options.write_only && !slice.is_some_and(|it| it.is_mutable) {
            return Err(Error::new(span, "`write_only` is for a `&mut [T]`"));
        }
        Ok(parameter)
    }
}

impl Parameter {
    pub(super) fn slice(&self) -> Option<Slice<'_>> {
        let inner = inside_option(ungrouped(&self.of));
        let Type::Reference(reference) = ungrouped(inner.unwrap_or(&self.of)) else {
            return None;
        };
        let Type::Slice(slice) = ungrouped(&reference.elem) else {
            return None;
        };
        Some(Slice {
            element: &slice.elem,
            is_mutable: reference.mutability.is_some(),
            is_optional: inner.is_some(),
        })
    }
}

/// Removes the invisible brackets that `macro_rules!` puts around a type.
pub(super) fn ungrouped(of: &Type) -> &Type {
    match of {
        Type::Group(group) => ungrouped(&group.elem),
        other => other,
    }
}

fn inside_option(of: &Type) -> Option<&Type> {
    let Type::Path(path) = of else {
        return None;
    };
    let last = path
        .path
        .segments
        .last()
        .filter(|it| it.ident == "Option")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    match arguments.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}

impl Options {
    /// Reads and removes the `#[cl(…)]` attributes of `ident`.
    fn take(attributes: &mut Vec<Attribute>, ident: &Ident, is_parameter: bool) -> Result<Self> {
        let name = ident.unraw().to_string();
        let mut options = Self {
            name,
            ..Self::default()
        };
        for attribute in attributes.extract_if(.., |it| it.path().is_ident("cl")) {
            attribute.parse_nested_meta(|meta| {
                if meta.path.is_ident("name") {
                    options.name = meta.value()?.parse::<LitStr>()?.value();
                } else if !is_parameter {
                    return Err(meta.error("expected `name = \"…\"`"));
                } else if meta.path.is_ident("unchecked") {
                    options.unchecked = true;
                } else if meta.path.is_ident("write_only") {
                    options.write_only = true;
                } else {
                    return Err(meta.error("expected `name = \"…\"`, `unchecked` or `write_only`"));
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}
