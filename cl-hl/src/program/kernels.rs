//! A program's kernels, as handles and signatures.

use std::{ptr, sync::Arc};

use cl_core::{Owned, call, cl_sys::cl_kernel, info};

use super::{Program, driver::Handle, work_arounds::check_kernel_name};
use crate::{
    Error, ErrorKind, Result,
    context::Held,
    signature::{Declaration, Signature},
    util::{c_string, lock, sort_by},
};

impl Program {
    /// Creates the kernel of that name, with all that can be known of its parameters.
    pub(crate) fn create_kernel(&self, name: &str) -> Result<(Held<cl_kernel>, Arc<Signature>)> {
        let handle = create(&self.0.handle, name).map_err(|error| self.explain(error, name))?;
        let signature = self.signature(name, Some(&handle))?;
        if signature.aliases().any(|it| self.0.types.lacks(it)) {
            self.learn_types(Vec::new());
        }
        Ok((handle, signature))
    }

    /// Returns the names of the kernels, in order.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        names(&self.0.handle)
    }

    /// Holds kernels' declarations against the source, and lists every mismatch in one error.
    pub(crate) fn check_declared(&self, kernels: &[(&str, &[Declaration])]) -> Result<()> {
        let (names, mut mismatches) = (self.names()?, Vec::new());
        let (mut found, mut questions) = (Vec::new(), Vec::new());
        for &(name, declared) in kernels {
            if names.iter().any(|it| it == name) {
                let signature = self
                    .signature(name, None)
                    .map_err(|it| self.explain(it, name))?;
                questions.extend(signature.questions(declared));
                questions.extend(signature.aliases().map(str::to_owned));
                found.push((signature, declared));
            } else {
                mismatches.push(format!(
                    "kernel `{name}` is declared, and {}",
                    listing(&names)
                ));
            }
        }
        if questions.iter().any(|it| self.0.types.lacks(it)) {
            self.learn_types(questions);
        }
        for (signature, declared) in found {
            mismatches.extend(signature.mismatches(declared));
        }
        match mismatches.is_empty() {
            true => Ok(()),
            false => Err(ErrorKind::Declaration { mismatches }.into()),
        }
    }

    /// Asks the compiler these questions, and in the same pass about every kernel's types.
    pub(super) fn learn_types(&self, mut questions: Vec<String>) {
        for name in self.names().unwrap_or_default() {
            // A kernel that cannot be created is never launched.
            if let Ok(signature) = self.signature(&name, None) {
                questions.extend(signature.aliases().map(str::to_owned));
            }
        }
        self.0.types.learn(questions);
    }

    pub(super) fn signatures(&self) -> Result<Vec<Arc<Signature>>> {
        let names = self.names()?;
        let read = |name: &String| {
            self.signature(name, None)
                .map_err(|it| self.explain(it, name))
        };
        names.iter().map(read).collect()
    }

    /// Reads each signature once, from `kernel` if the caller has one with no argument set.
    fn signature(&self, name: &str, kernel: Option<&Held<cl_kernel>>) -> Result<Arc<Signature>> {
        let mut signatures = lock(&self.0.signatures);
        if let Some(signature) = signatures.get(name) {
            return Ok(signature.clone());
        }
        let kernel = match kernel {
            Some(kernel) => kernel,
            None => &create(&self.0.handle, name)?,
        };
        let kept = self.0.kept.parameters.get(name).map(Vec::as_slice);
        let signature = Arc::new(Signature::read_with(kernel, kept, self.0.types.clone())?);
        signatures.insert(name.to_owned(), signature.clone());
        Ok(signature)
    }

    /// Adds to the driver's refusal to create a kernel.
    fn explain(&self, error: Error, name: &str) -> Error {
        let detail = match self.names() {
            Ok(names) if names.iter().any(|it| it == name) => {
                let logs = self.logs().unwrap_or_default().into_iter();
                let logs = String::from_iter(logs.map(|(_, log)| format!("\n{log}")));
                format!(
                    "the program lists `{name}`, but the driver cannot create it, as happens when \
                     it calls a function that is undefined or unsupported; the driver may say more \
                     on stderr or in its log{logs}"
                )
            }
            Ok(names) => format!("`{name}` was asked for, and {}", listing(&names)),
            Err(_) => format!("`{name}` was asked for"),
        };
        error.with_detail(detail)
    }

    /// Answers `CL_PROGRAM_KERNEL_NAMES` where the driver must not be asked.
    pub(super) fn listed_names(&self) -> Result<Option<String>> {
        let is_unsafe = self.context_core().quirks.overruns_kernel_names;
        is_unsafe.then(|| Ok(self.names()?.join(";"))).transpose()
    }

    /// Comes before a query for which the driver compiles every kernel.
    pub(super) fn check_kernel_names(&self) -> Result<()> {
        let check = |name: &String| check_kernel_name(self.context_core(), name);
        self.names()?.iter().try_for_each(check)
    }
}

fn listing(names: &[String]) -> String {
    match names {
        [] => "the program has no function marked `kernel`".to_owned(),
        _ => format!("the program has {}", names.join(", ")),
    }
}

fn create(program: &Handle, name: &str) -> Result<Held<cl_kernel>> {
    let terminated = c_string("the kernel name", name)?;
    check_kernel_name(&program.context, name)?;
    // SAFETY: the program is live, and the name is terminated.
    let handle = unsafe { call::create_kernel(program.raw(), terminated.as_ptr()) }?;
    Ok(Held::new(handle, &program.context))
}

/// Reads a signature as the driver alone gives it.
pub(super) fn read(program: &Handle, name: &str) -> Result<Signature> {
    Signature::read(&create(program, name)?)
}

pub(super) fn read_all(program: &Handle) -> Result<Vec<Signature>> {
    names(program)?.iter().map(|it| read(program, it)).collect()
}

fn names(program: &Handle) -> Result<Vec<String>> {
    // SAFETY: the program is live.
    let count = unsafe { info::program::num_kernels(program.raw()) }?;
    let mut names = Vec::new();
    if count > 0 && program.context.quirks.overruns_kernel_names {
        let (raw, mut kernels) = (program.raw(), vec![ptr::null_mut(); count]);
        let (capacity, list) = (count as u32, kernels.as_mut_ptr());
        // SAFETY: the program is live, and the list has a place for each of its kernels.
        unsafe { call::create_kernels_in_program(raw, capacity, list, ptr::null_mut()) }?;
        // SAFETY: the call gave one reference to each.
        let hold = |kernel| Held::new(unsafe { Owned::from_raw(kernel) }, &program.context);
        for kernel in Vec::from_iter(kernels.into_iter().map(hold)) {
            // SAFETY: the kernel is live.
            names.push(unsafe { info::kernel::function_name(kernel.raw()) }?);
        }
    } else if count > 0 {
        // SAFETY: the program is live.
        let listed = unsafe { info::program::kernel_names(program.raw()) }?;
        names.extend(listed.split_terminator(';').map(str::to_owned));
    }
    sort_by(&mut names, Ord::cmp);
    Ok(names)
}
