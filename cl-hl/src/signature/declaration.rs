//! Holds a kernel's declaration in Rust against its source.

use cl_core::types::AccessQualifier;

use super::{
    Element, Kind, Parameter, Signature,
    fit::{self, Target, Verdict},
    parameter::Takes,
    types::members,
};

/// One parameter, as Rust declares it.
#[derive(Clone, Copy)]
pub(crate) struct Declaration {
    pub(crate) name: &'static str,
    /// `None` leaves all but the name to each launch. An image's type is left to it too.
    pub(crate) kind: Option<Kind>,
    pub(crate) element: Element,
    /// Whether it is passed by `&mut`.
    pub(crate) writes: bool,
}

impl Signature {
    /// Returns the questions about fields that [`mismatches`](Self::mismatches) would ask one
    /// struct at a time.
    pub(crate) fn questions(&self, declared: &[Declaration]) -> Vec<String> {
        let pairs = self.parameters.iter().flatten().zip(declared);
        pairs
            .filter(|(parameter, declared)| is_named(parameter, declared))
            .filter_map(|(parameter, declared)| fit::fields_to_compare(parameter, declared.element))
            .flat_map(|(name, description)| members(name, description).map(|it| it.path))
            .collect()
    }

    /// Returns a line for each way in which `declared` differs from the kernel's parameters.
    pub(crate) fn mismatches(&self, declared: &[Declaration]) -> Vec<String> {
        let kernel = &self.name;
        let mut lines = Vec::new();
        if declared.len() != self.count {
            let (count, given) = (self.count, declared.len());
            lines.push(format!(
                "kernel `{kernel}` has {count} parameters, but {given} are declared"
            ));
        }
        let pairs = self.parameters.iter().flatten().zip(declared);
        for (index, (parameter, declared)) in pairs.enumerate() {
            let name = &parameter.name;
            let start = format!("kernel `{kernel}`: parameter {index}, `{name}`, is");
            if !is_named(parameter, declared) {
                let advice = "use the source's names and order";
                lines.push(format!("{start} declared as `{}`; {advice}", declared.name));
            }
            let Some(mut kind) = declared.kind else {
                continue;
            };
            if let Kind::Image { image_type, .. } = &mut kind {
                *image_type = parameter.image_type().unwrap_or(*image_type);
            }
            let element = declared.element;
            let verdict = fit::judge(&self.types, parameter, kind, element);
            if let Err(advice) = verdict.and_then(|()| self.judge_size(parameter, kind, element)) {
                let given = element.describe(kind);
                lines.push(format!(
                    "{start} `{parameter}`, but {given} is declared; {advice}"
                ));
            }
            if let Err(advice) = judge_borrow(parameter, kind, declared.writes) {
                lines.push(format!("{start} {advice}"));
            }
        }
        lines
    }

    /// A declared length counts elements, so each must be one of those that the kernel indexes.
    fn judge_size(&self, parameter: &Parameter, kind: Kind, element: Element) -> Verdict {
        let is_counted = matches!(kind, Kind::Pointer | Kind::Local) && element.is_checked;
        let target = Target::of(&self.types, parameter);
        match target.map(|it| it.size.saturating_mul(parameter.stride())) {
            Some(size) if is_counted && size != element.size => Err(format!(
                "declare elements of {size} bytes, as the source's have"
            )),
            _ => Ok(()),
        }
    }
}

/// Some drivers have types but no names.
fn is_named(parameter: &Parameter, declared: &Declaration) -> bool {
    parameter.name.is_empty() || parameter.name == declared.name
}

fn judge_borrow(parameter: &Parameter, kind: Kind, writes: bool) -> Verdict {
    let is_read_only = parameter.access == AccessQualifier::ReadOnly;
    let advice = match (parameter.takes(), kind, writes) {
        (Takes::Pointer, Kind::Pointer, true) if parameter.is_const() => {
            "`const`, but is declared with `&mut`; declare it with `&`"
        }
        (Takes::Pointer, Kind::Pointer, false) if !parameter.is_const() => {
            "not `const`, but is declared with `&`; declare it with `&mut`, or add `const` to the source"
        }
        (Takes::Image, Kind::Image { .. }, true) if is_read_only => {
            "`read_only`, but is declared with `&mut`; declare it with `&`"
        }
        _ => return Ok(()),
    };
    Err(advice.to_owned())
}
