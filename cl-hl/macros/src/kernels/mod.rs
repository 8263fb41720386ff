//! `kernels!`: turns declarations of kernels into a struct with a method for each.

mod block;
mod clause;
mod method;
mod syntax;

pub(crate) use block::expand;
use proc_macro2::{Ident, Span};

/// Names a variable that no expression of the user's can reach or hide.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}
