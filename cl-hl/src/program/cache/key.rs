//! A cache key: the hash of everything that decides what a build gives.

use std::env;

use crate::program::{compilation::Compilation, options::Options, saved, source::Digest};
use crate::util::sort_by;

pub(super) const VOLATILE: &str = "the source depends on the time of the build, or embeds a file";

/// How the variables that drivers and their compilers read begin.
const DRIVER_PREFIXES: &[&str] = &[
    "AMD_",
    "CL_CONFIG_",
    "CLOVER_",
    "CLVK_",
    "CUDA_",
    "GALLIVM_",
    "GPU_",
    "HSA_",
    "IGC_",
    "LP_",
    "MESA_",
    "NEO",
    "OCL",
    "OPENCL_",
    "Override",
    "POCL_",
    "RUSTICL_",
    "VOLCANO_",
    "__NV",
];

/// Returns the key, or why the build cannot have one.
pub(super) fn of(compilation: &Compilation) -> Result<u128, String> {
    let Compilation {
        context,
        source,
        options,
        survey,
        ..
    } = compilation;
    if survey.is_partial {
        return Err("only the driver can tell what is included".to_owned());
    }
    if survey.is_volatile {
        return Err(VOLATILE.to_owned());
    }
    if !options.are_repeatable() {
        return Err(format!(
            "the options `{}` may read a file or the time",
            options.words.join(" ")
        ));
    }
    let mut is_silenced = options.silence_warnings();
    let mut digest = Digest::default();
    let mut add = |field: &[u8]| digest.add(field);
    add(&saved::VERSION.to_le_bytes());
    add(&source.text);
    add(&survey.digest.to_le_bytes());
    add(options.joined().as_bytes());
    for device in &context.devices {
        add(saved::identity(device)
            .map_err(|it| it.to_string())?
            .as_bytes());
        // Each is a macro that the source can test.
        device
            .extension_set()
            .keys()
            .for_each(|name| add(name.as_bytes()));
    }
    let mut variables: Vec<_> = env::vars_os()
        .filter(|(name, _)| name.to_str().is_some_and(reaches_driver))
        .collect();
    sort_by(&mut variables, Ord::cmp);
    for (name, value) in variables {
        let (text, flags) = (name.to_string_lossy(), value.to_string_lossy());
        let adds_options = text.contains("BUILD_OPTIONS") || text.contains("BUILD_FLAGS");
        let is_harmless = |added: Options| added.folders.is_empty() && added.are_repeatable();
        if adds_options && !Options::parse(&flags).is_ok_and(is_harmless) {
            return Err(format!("{text}={flags} may read a file or the time"));
        }
        is_silenced |= adds_options && Options::parse(&flags).is_ok_and(|it| it.silence_warnings());
        add(name.as_encoded_bytes());
        add(value.as_encoded_bytes());
    }
    if survey.pastes && is_silenced {
        return Err("`-w` would hide a `##` that forms the time of the build".to_owned());
    }
    Ok(digest.finish())
}

/// Where a driver keeps its own cache makes no difference to what it builds.
fn reaches_driver(name: &str) -> bool {
    DRIVER_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
        && !matches!(name, "POCL_CACHE_DIR" | "CUDA_CACHE_PATH")
}
