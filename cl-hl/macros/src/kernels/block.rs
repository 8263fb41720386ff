//! The struct of a `kernels!` block, and its constructors.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::{Attribute, GenericParam, Result, parse_quote};

use super::{local, syntax::Block};

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let mut block: Block = syn::parse2(input)?;
    let root = block.root.clone();
    for parameter in block.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#root::ClType));
    }
    let Block {
        attributes,
        visibility,
        ident,
        generics,
        kernels,
        ..
    } = &block;
    let (support, name) = (block.support(), ident.to_string());
    let (bounds, arguments, _) = generics.split_for_impl();
    let types = generics.type_params().map(|it| &it.ident);
    let kept_types = block.kept().map(|(_, of)| of);

    // An enum numbers the kernels, since `cfg` may leave some out.
    let (mut variants, mut methods) = (Vec::new(), Vec::new());
    for (index, kernel) in kernels.iter().enumerate() {
        let (variant, when) = (
            format_ident!("At{index}"),
            named(&kernel.attributes, &["cfg"]),
        );
        methods.push(kernel.method(&block, quote!(__Index::#variant as usize))?);
        variants.push(quote!(#when #variant));
    }
    let (when, lints) = (named(attributes, &["cfg"]), named(attributes, &["allow"]));
    let constructors = block.constructors();
    Ok(quote! {
        #(#attributes)*
        #visibility struct #ident #generics {
            __set: #support::KernelSet<Self, (#(#kept_types,)*)>,
            __types: ::core::marker::PhantomData<fn() -> (#(#types,)*)>,
        }

        #when
        #lints
        #[allow(non_snake_case, unused_parens, clippy::all, clippy::pedantic, clippy::restriction)]
        const _: () = {
            enum __Index { #(#variants),* }

            impl #bounds #ident #arguments {
                #constructors
                #(#methods)*
            }

            impl #bounds ::core::clone::Clone for #ident #arguments {
                fn clone(&self) -> Self {
                    Self {
                        __set: ::core::clone::Clone::clone(&self.__set),
                        __types: ::core::marker::PhantomData,
                    }
                }
            }

            impl #bounds ::core::fmt::Debug for #ident #arguments {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    f.debug_tuple(#name).field(self.__set.program()).finish()
                }
            }
        };
    })
}

impl Block {
    /// Returns the path of the module that expansions call.
    pub(super) fn support(&self) -> TokenStream {
        let root = &self.root;
        quote!(#root::__kernels)
    }

    /// Lists the settings that some call needs, which its set keeps in a tuple.
    pub(super) fn kept(&self) -> impl Iterator<Item = (&Ident, &syn::Type)> {
        let is_used = |ident| self.kernels.iter().any(|kernel| kernel.uses(ident));
        let all = self.settings.iter().map(|(ident, of)| (ident, of));
        all.filter(move |(ident, _)| is_used(ident))
    }

    fn constructors(&self) -> TokenStream {
        let Self {
            root,
            visibility,
            source,
            ..
        } = self;
        let [context, program, kernels, set] = ["context", "program", "kernels", "set"].map(local);
        let inputs = self.settings.iter().map(|(ident, of)| quote!(#ident: #of));
        let (inputs, support) = (quote!(#(#inputs),*), self.support());
        let (kept, kept_types): (Vec<_>, Vec<_>) = self.kept().unzip();
        let passed = self
            .settings
            .iter()
            .map(|(ident, _)| match kept.contains(&ident) {
                true => quote!(::core::clone::Clone::clone(&#ident)),
                false => quote!(#ident),
            });
        let generics = self.generics.params.iter().zip(&self.generic_names);
        let definitions = generics.map(|(parameter, name)| match parameter {
            GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(.alias::<#ident>(#name)),
            GenericParam::Const(syn::ConstParam { ident, .. }) => quote!(.define(#name, #ident)),
            _ => TokenStream::new(),
        });
        let declarations = self.kernels.iter().map(|kernel| {
            let (name, when) = (&kernel.name, named(&kernel.attributes, &["cfg"]));
            let parameters = kernel.parameters.iter().map(|it| it.declaration(self));
            quote!(#when (#name, &[#(#parameters),*]))
        });
        quote! {
            /// Builds the program, and holds each declaration against it.
            ///
            /// # Errors
            /// Fails if the build does, or with a list of all that differs from the source.
            #[allow(dead_code)]
            #visibility fn new(#context: &#root::Context, #inputs) -> #root::Result<Self> {
                let #program = Self::builder(#(#passed),*).build(#context)?;
                unsafe { Self::__checked(&#program, #(#kept),*) }
            }

            /// Returns the source and options that `new` builds.
            #[allow(dead_code, unused_variables)]
            #visibility fn builder(#inputs) -> #root::ProgramBuilder {
                #support::Source::into_builder(#source) #(#definitions)*
            }

            /// Takes a program that was built, linked or loaded elsewhere, with the checks of `new`.
            ///
            /// # Errors
            /// Fails with a list of all that differs from the program.
            ///
            /// # Safety
            /// What the block promises of its own source holds for this program, with these settings.
            #[allow(dead_code, unused_variables)]
            #visibility unsafe fn from_program(#program: &#root::Program, #inputs) -> #root::Result<Self> {
                unsafe { Self::__checked(#program, #(#kept),*) }
            }

            /// Returns the program.
            #[allow(dead_code)]
            #visibility fn program(&self) -> &#root::Program {
                self.__set.program()
            }

            #[allow(dead_code)]
            unsafe fn __checked(#program: &#root::Program, #(#kept: #kept_types),*) -> #root::Result<Self> {
                let #kernels: &[(&str, &[#support::Declared])] = &[#(#declarations),*];
                let #set = unsafe { #support::KernelSet::new(#program, #kernels, (#(#kept,)*)) }?;
                ::core::result::Result::Ok(Self {
                    __set: #set,
                    __types: ::core::marker::PhantomData,
                })
            }
        }
    }
}

/// Returns those of the attributes that have one of these names.
fn named(attributes: &[Attribute], names: &[&str]) -> TokenStream {
    let chosen = (attributes.iter()).filter(|it| names.iter().any(|name| it.path().is_ident(name)));
    quote!(#(#chosen)*)
}
