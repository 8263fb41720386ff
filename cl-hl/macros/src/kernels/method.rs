//! The method that launches one kernel.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Index, Result, spanned::Spanned};

use super::{
    clause::{Clause, Scope, is_integer},
    local,
    syntax::{Block, Kernel, Parameter, ungrouped},
};

impl Kernel {
    /// Returns the method. `index` gives the kernel's place in its set.
    pub(super) fn method(&self, block: &Block, index: TokenStream) -> Result<TokenStream> {
        let Self {
            attributes,
            visibility,
            ident,
            name,
            ..
        } = self;
        let (root, support) = (&block.root, block.support());
        let scope = Scope {
            support: &support,
            kernel: name,
        };
        let [queue, range, arguments] = ["queue", "range", "arguments"].map(local);

        let given = self.parameters.iter().filter(|it| it.value.is_none());
        let inputs = given.map(|it| it.input(block));
        let mut steps = TokenStream::new();
        for (at, (setting, _)) in block.kept().enumerate() {
            let at = Index::from(at);
            let step =
                quote!(let #setting = ::core::clone::Clone::clone(&self.__set.settings().#at););
            steps.extend(self.uses(setting).then_some(step));
        }
        for parameter in &self.parameters {
            steps.extend(parameter.borrow(block, self));
        }
        for parameter in &self.parameters {
            steps.extend(parameter.compute(&scope)?);
        }
        for condition in &self.conditions {
            steps.extend(self.require(condition, &scope)?);
        }
        let (dimensions, range_input) = match &self.range {
            Some(clause) => {
                let size = clause.checked(&scope)?;
                steps.extend(quote_spanned!(clause.span()=> let #range = #support::range(#size);));
                (None, None)
            }
            None => (
                Some(quote!(const DIMENSIONS: usize)),
                Some(quote!(#range: impl ::core::convert::Into<#root::NdRange<DIMENSIONS>>,)),
            ),
        };
        let list = self.parameters.iter().rfold(quote!(()), |rest, parameter| {
            let first = parameter.argument(block);
            quote!(#support::Then(#first, #rest))
        });

        // The keyword and the block are placed at the user's own word, so that the `unsafe_code` lint
        // sees them.
        let keyword = (!self.is_safe).then(|| quote_spanned!(self.promise=> unsafe));
        let call = quote!(self.__set.launch(#index, #queue, #range, #arguments));
        let launch = quote_spanned!(self.promise=> unsafe { #call });
        let has_docs = attributes.iter().any(|it| it.path().is_ident("doc"));
        let docs = (!has_docs)
            .then(|| format!("Launches the kernel `{name}`."))
            .into_iter();
        Ok(quote! {
            #(#attributes)*
            #(#[doc = #docs])*
            #[inline]
            #visibility #keyword fn #ident<QueueMode: #root::Mode, #dimensions>(
                &self,
                #queue: &#root::Queue<QueueMode>,
                #range_input
                #(#inputs),*
            ) -> #root::Result<QueueMode::Done> {
                #steps
                let #arguments = #list;
                #launch
            }
        })
    }

    fn require(&self, condition: &Clause, scope: &Scope) -> Result<TokenStream> {
        let (Scope { support, kernel }, text) = (scope, condition.to_string());
        let (mut before, mut shown) = (TokenStream::new(), Vec::new());
        let test = if let Some((sides, operator)) = condition.comparison() {
            let names = ["left", "right"].map(local);
            for (side, name) in sides.iter().zip(&names) {
                let value = side.checked(scope)?;
                before.extend(quote!(let #name = &(#value);));
                shown.extend((!side.is_literal()).then(|| (side.to_string(), name.clone())));
            }
            let [left, right] = names;
            quote!(*#left #(#operator)* *#right)
        } else {
            let all = self.parameters.iter();
            let named = all.filter(|it| it.is_printable() && condition.mentions(&it.ident));
            shown.extend(named.map(|it| (it.ident.to_string(), it.ident.clone())));
            condition.checked(scope)?
        };
        let shown = shown.iter().map(|(text, value)| quote!((#text, &#value)));
        let holds = local("holds");
        Ok(quote! {{
            #before
            let #holds: bool = #test;
            if !#holds {
                return ::core::result::Result::Err(#support::unmet(#kernel, #text, &[#(#shown),*]));
            }
        }})
    }
}

impl Parameter {
    /// Returns the expression that describes it, for the comparison with the source.
    pub(super) fn declaration(&self, block: &Block) -> TokenStream {
        let (root, support, name) = (&block.root, block.support(), &self.options.name);
        let mut of = match self.slice() {
            Some(slice) if slice.is_mutable => {
                let element = slice.element;
                quote!(#root::KernelSliceMut<'_, #element>)
            }
            Some(slice) => {
                let element = slice.element;
                quote!(#root::KernelSlice<'_, #element>)
            }
            None => self.of.to_token_stream(),
        };
        if self.options.unchecked {
            of = quote!(#root::Unchecked<#of>);
        }
        quote!(#support::Declared::of::<#of>(#name))
    }

    /// Returns it as a parameter of the method.
    fn input(&self, block: &Block) -> TokenStream {
        let (Self { ident, of, .. }, root) = (self, &block.root);
        let Some(slice) = self.slice() else {
            return quote!(#ident: #of);
        };
        let element = slice.element;
        let (borrow, bound) = match slice.is_mutable {
            true => (quote!(&mut), quote!(#root::AsKernelSliceMut<#element>)),
            false => (quote!(&), quote!(#root::AsKernelSlice<#element>)),
        };
        match slice.is_optional {
            // With `impl`, a plain `None` would need a type.
            true => quote!(#ident: ::core::option::Option<#borrow dyn #bound>),
            false => quote!(#ident: #borrow (impl #bound + ?::core::marker::Sized)),
        }
    }

    /// Borrows a slice's elements once, so that what is checked is what is launched on.
    fn borrow(&self, block: &Block, kernel: &Kernel) -> Option<TokenStream> {
        let (slice, ident, root) = (self.slice()?, &self.ident, &block.root);
        let borrow = match slice.is_mutable {
            true => quote!(#root::AsKernelSliceMut::as_kernel_slice_mut),
            false => quote!(#root::AsKernelSlice::as_kernel_slice),
        };
        let (borrowed, lent) = match slice.is_optional {
            true if slice.is_mutable => (quote!(#ident.map(#borrow)), quote!(#ident.as_deref())),
            true => (quote!(#ident.map(#borrow)), quote!(#ident.as_ref())),
            false => (
                quote!(#borrow(#ident)),
                quote!(::core::option::Option::Some(&#ident)),
            ),
        };
        let (support, name, own) = (block.support(), &kernel.name, &self.options.name);
        let is_read = kernel.is_safe && !self.options.write_only;
        let check = is_read.then(|| quote!(#support::check_readable(#name, #own, #lent)?;));
        Some(quote!(let #ident = #borrowed; #check))
    }

    fn compute(&self, scope: &Scope) -> Result<TokenStream> {
        let Self {
            ident,
            of,
            value: Some(clause),
            ..
        } = self
        else {
            return Ok(TokenStream::new());
        };
        let (Scope { support, kernel }, mut value) = (scope, clause.checked(scope)?);
        if self.is_integer() && !clause.is_literal() {
            let text = format!("{ident} = {clause}");
            value = quote_spanned!(clause.span()=> #support::convert(#kernel, #text, #value)?);
        }
        Ok(quote!(let #ident: #of = #value;))
    }

    fn argument(&self, block: &Block) -> TokenStream {
        let (root, support) = (&block.root, block.support());
        let mut argument = self.ident.to_token_stream();
        if self.slice().is_some_and(|it| it.is_optional) {
            argument = quote!(#support::OrNull(#argument));
        }
        if self.options.unchecked {
            argument = quote_spanned!(self.of.span()=> #root::Unchecked(#argument));
        }
        argument
    }

    fn is_integer(&self) -> bool {
        is_integer(&ungrouped(&self.of).to_token_stream())
    }

    /// Whether it is sure to implement `Debug`, and briefly.
    fn is_printable(&self) -> bool {
        let of = ungrouped(&self.of).to_token_stream().to_string();
        self.slice().is_some() || self.is_integer() || ["f32", "f64"].contains(&&*of)
    }
}
