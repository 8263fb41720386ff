//! Judging one argument by its parameter.

use cl_core::types::{AddressQualifier, TypeQualifier};

use crate::{
    ErrorKind, Parameter, Result, Unchecked,
    signature::{Element, Kind, Signature, describe},
};

impl Signature {
    pub(super) fn parameter(&self, index: usize) -> Option<&Parameter> {
        self.parameters.as_ref()?.get(index)
    }

    pub(super) fn check(&self, index: usize, kind: Kind, element: Element) -> Result<()> {
        match self.parameter(index) {
            Some(parameter) if !parameter.accepts(kind, &element) => Err(ErrorKind::ArgumentType {
                kernel: self.name.clone(),
                index,
                name: parameter.name.clone(),
                expected: parameter.to_string(),
                given: describe(kind, &element),
            }
            .into()),
            _ => Ok(()),
        }
    }
}

impl Parameter {
    pub(super) fn is_const(&self) -> bool {
        self.qualifiers.contains(TypeQualifier::CONST) || self.address == AddressQualifier::Constant
    }
}

impl Element {
    pub(super) fn unchecked<T: 'static>() -> Self {
        Self::of::<Unchecked<T>>()
    }
}
