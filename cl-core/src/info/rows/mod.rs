//! The table of queries, from which this crate makes functions and cl-hl makes methods.
//!
//! Each object's rows are a macro that hands them, after any other tokens it is given, to the macro
//! that it is called with. A row has a doc line, the constant, the method's name, the answer's
//! type, and in brackets the version or the extension that it needs; either will do if it has both.
//! Rows under `handles` answer with raw handles or pointers, which a safe layer must wrap itself.

mod device;
mod objects;

pub use crate::{
    build_rows as build, context_rows as context, device_rows as device, event_rows as event,
    image_rows as image, kernel_arg_rows as kernel_arg, kernel_rows as kernel, mem_rows as mem,
    pipe_rows as pipe, platform_rows as platform, profiling_rows as profiling,
    program_rows as program, queue_rows as queue, sampler_rows as sampler,
    sub_group_rows as sub_group, work_group_rows as work_group,
};

/// Gives the sentence that names a row's constant and what it needs.
#[doc(hidden)]
#[macro_export]
macro_rules! describe_query {
    ($constant:ident []) => {
        concat!("Asks for `", stringify!($constant), "`.")
    };
    ($constant:ident [$extension:literal]) => {
        concat!("Asks for `", stringify!($constant), "`, which needs `", $extension, "`.")
    };
    ($constant:ident [($major:literal, $minor:literal) $($extension:literal)?]) => {
        concat!(
            "Asks for `", stringify!($constant), "`, which needs OpenCL ", $major, ".", $minor,
            $(" or `", $extension, "`",)? "."
        )
    };
}
