//! Writes cl-core's `Status`.

use std::collections::HashMap;

use crate::api::Api;

pub(crate) fn status(api: &Api) -> String {
    let (mut variants, mut aliases) = (String::new(), String::new());
    let mut first_names = HashMap::new();
    for constant in api.constants.iter().filter(|constant| constant.is_status) {
        let (name, code) = (&constant.name, &constant.value);
        let first = *first_names.entry(code).or_insert(name);
        if first == name {
            let header = constant.header;
            variants += &format!("/// Code {code}, from {header}.\n{name} = cl_sys::{name},");
        } else {
            aliases += &format!(
                "/// Another name for code {code}.\npub const {name}: Self = Self::{first};"
            );
        }
    }
    format!(
        "//! Status codes.
        /// A status code that the headers name, or that a driver is known to return.
        ///
        /// ```
        /// use cl_core::Status;
        ///
        /// assert_eq!(Status::try_from(-58), Ok(Status::CL_INVALID_EVENT));
        /// assert_eq!(Status::CL_INVALID_EVENT.to_string(), \"CL_INVALID_EVENT\");
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[derive(num_enum::IntoPrimitive, num_enum::TryFromPrimitive)]
        #[allow(non_camel_case_types)]
        #[non_exhaustive]
        #[repr(i32)]
        pub enum Status {{
            {variants}
            /// Code -9999, which NVIDIA's driver returns after a kernel's illegal memory access.
            CL_NV_INVALID_MEM_ACCESS = -9999,
        }}
        impl Status {{ {aliases} }}"
    )
}
