//! Making and building programs. Binaries and SPIR-V are source text behind a prefix.

use cl_hl::cl_core::cl_sys::*;

use super::Context;
use crate::scripted::ffi::*;
use crate::scripted::objects::Notify;
use crate::scripted::signature::{self, Signature};
use crate::scripted::world::{State, call};
use std::ffi::c_char;
use std::sync::Arc;

const BINARY_PREFIX: &[u8] = b"scripted binary\n";
const SPIRV_MAGIC: [u8; 4] = 0x0723_0203_u32.to_ne_bytes();

#[derive(PartialEq)]
pub(super) enum Origin {
    Source,
    Binary,
    Il,
    Link,
}

pub(in crate::scripted) struct Program {
    pub(super) origin: Origin,
    pub(super) code: Vec<u8>,
    pub(super) devices: Vec<Id>,
    pub(super) options: String,
    pub(super) log: String,
    pub(super) status: cl_build_status,
    pub(super) binary_type: cl_program_binary_type,
    kernels: Vec<Arc<Signature>>,
}

impl Program {
    pub(super) fn kernels(&self) -> Outcome<&[Arc<Signature>]> {
        require(
            self.status == CL_BUILD_SUCCESS
                && self.binary_type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            CL_INVALID_PROGRAM_EXECUTABLE,
        )?;
        Ok(&self.kernels)
    }

    pub(super) fn binary(&self) -> Vec<u8> {
        if self.status == CL_BUILD_SUCCESS {
            [BINARY_PREFIX, &self.code].concat()
        } else {
            Vec::new()
        }
    }

    pub(super) fn il(&self) -> Vec<u8> {
        if self.origin == Origin::Il {
            [&SPIRV_MAGIC[..], &self.code].concat()
        } else {
            Vec::new()
        }
    }

    /// Builds to `binary_type`, and tells whether the code is free of `#error`.
    fn build(&mut self, options: String, binary_type: cl_program_binary_type) -> bool {
        let code = String::from_utf8_lossy(&self.code);
        let has = |line: &str, directive| line.trim_start().starts_with(directive);
        let notable = code
            .lines()
            .zip(1..)
            .filter(|(line, _)| has(line, "#error") || has(line, "#warning"));
        self.log = notable
            .map(|(line, number)| format!("<source>:{number}: {}\n", line.trim()))
            .collect();
        let sound = !code.lines().any(|line| has(line, "#error"));
        (self.status, self.binary_type) = if sound {
            (CL_BUILD_SUCCESS, binary_type)
        } else {
            (CL_BUILD_ERROR, CL_PROGRAM_BINARY_TYPE_NONE)
        };
        self.kernels = signature::kernels(&code);
        self.options = options;
        sound
    }
}

impl State {
    /// Makes a program for `devices`, or if that is empty for all of the context.
    fn create_program(
        &mut self,
        context: Id,
        devices: Vec<Id>,
        origin: Origin,
        code: Vec<u8>,
    ) -> Outcome<Id> {
        let all = &self.get::<Context>(context)?.devices;
        require(
            devices.iter().all(|device| all.contains(device)),
            CL_INVALID_DEVICE,
        )?;
        let devices = if devices.is_empty() {
            all.clone()
        } else {
            devices
        };
        let (options, log, kernels) = Default::default();
        let program = Program {
            origin,
            code,
            devices,
            options,
            log,
            kernels,
            status: CL_BUILD_NONE,
            binary_type: CL_PROGRAM_BINARY_TYPE_NONE,
        };
        Ok(self.create(context, &[], program))
    }

    fn build(
        &mut self,
        id: Id,
        devices: Vec<Id>,
        options: String,
        binary_type: u32,
        (notify, data): (Option<Notify>, Ptr),
    ) -> Outcome<bool> {
        let program = self.get::<Program>(id)?;
        require(
            devices
                .iter()
                .all(|device| program.devices.contains(device)),
            CL_INVALID_DEVICE,
        )?;
        let sound = program.build(options, binary_type);
        if let Some(notify) = notify {
            self.call_back(id, move || notify(id, data));
        }
        Ok(sound)
    }
}

pub(super) extern "system" fn clCreateProgramWithSource(
    context: Id,
    count: u32,
    strings: In<In<u8>>,
    lengths: In<usize>,
    error: Out<cl_int>,
) -> Id {
    error.made(call("clCreateProgramWithSource", context, |state| {
        require(count > 0 && !strings.is_null(), CL_INVALID_VALUE)?;
        let mut code = Vec::new();
        for (string, length) in strings
            .iter(count as usize)
            .zip(lengths.iter(count as usize).chain(std::iter::repeat(0)))
        {
            match length {
                0 => code.extend(string.iter(usize::MAX).take_while(|&byte| byte != 0)),
                _ => code.extend(string.iter(length)),
            }
        }
        state.create_program(context, Vec::new(), Origin::Source, code)
    }))
}

pub(super) extern "system" fn clCreateProgramWithBinary(
    context: Id,
    count: u32,
    devices: In<Id>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<cl_int>,
    error: Out<cl_int>,
) -> Id {
    error.made(call("clCreateProgramWithBinary", context, |state| {
        let decode = |(binary, length): (In<u8>, usize)| {
            let binary: Vec<_> = binary.iter(length).collect();
            binary
                .strip_prefix(BINARY_PREFIX)
                .map(Vec::from)
                .ok_or(CL_INVALID_BINARY)
        };
        let codes: Vec<_> = binaries
            .iter(count as usize)
            .zip(lengths.iter(count as usize))
            .map(decode)
            .collect();
        let each: Vec<_> = codes
            .iter()
            .map(|code| status(code.clone().map(drop)))
            .collect();
        statuses.fill(&each, each.len());
        let code = codes
            .into_iter()
            .collect::<Outcome<Vec<_>>>()?
            .pop()
            .ok_or(CL_INVALID_VALUE)?;
        state.create_program(context, devices.list(count), Origin::Binary, code)
    }))
}

pub(super) extern "system" fn clCreateProgramWithIL(
    context: Id,
    il: In<u8>,
    length: usize,
    error: Out<cl_int>,
) -> Id {
    error.made(call("clCreateProgramWithIL", context, |state| {
        let il: Vec<_> = il.iter(length).collect();
        let code = il.strip_prefix(&SPIRV_MAGIC).ok_or(CL_INVALID_VALUE)?;
        state.create_program(context, Vec::new(), Origin::Il, code.into())
    }))
}

/// Takes any names, as kernels without parameters.
pub(super) extern "system" fn clCreateProgramWithBuiltInKernels(
    context: Id,
    count: u32,
    devices: In<Id>,
    names: In<c_char>,
    error: Out<cl_int>,
) -> Id {
    error.made(call(
        "clCreateProgramWithBuiltInKernels",
        context,
        |state| {
            let code: String = names
                .text()
                .split(';')
                .map(|name| format!("kernel void {name}();"))
                .collect();
            let id =
                state.create_program(context, devices.list(count), Origin::Binary, code.into())?;
            state
                .held::<Program>(id)
                .build(String::new(), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
            Ok(id)
        },
    ))
}

pub(super) extern "system" fn clSetProgramSpecializationConstant(
    program: Id,
    _constant: u32,
    _size: usize,
    _value: Ptr,
) -> cl_int {
    status(call(
        "clSetProgramSpecializationConstant",
        program,
        |state| {
            let from_il = state.get::<Program>(program)?.origin == Origin::Il;
            if !from_il {
                state.violation(
                    "a specialisation constant on a program that is not SPIR-V, which aborts PoCL",
                );
            }
            require(from_il, CL_INVALID_PROGRAM)
        },
    ))
}

pub(super) extern "system" fn clRetainProgram(program: Id) -> cl_int {
    super::retain::<Program>("clRetainProgram", program)
}

pub(super) extern "system" fn clReleaseProgram(program: Id) -> cl_int {
    super::release::<Program>("clReleaseProgram", program)
}

pub(super) extern "system" fn clBuildProgram(
    program: Id,
    count: u32,
    devices: In<Id>,
    options: In<c_char>,
    notify: Option<Notify>,
    data: Ptr,
) -> cl_int {
    status(call("clBuildProgram", program, |state| {
        let sound = state.build(
            program,
            devices.list(count),
            options.text(),
            CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            (notify, data),
        )?;
        require(sound, CL_BUILD_PROGRAM_FAILURE)
    }))
}

pub(super) extern "system" fn clCompileProgram(
    program: Id,
    count: u32,
    devices: In<Id>,
    options: In<c_char>,
    header_count: u32,
    headers: In<Id>,
    _names: Ptr,
    notify: Option<Notify>,
    data: Ptr,
) -> cl_int {
    status(call("clCompileProgram", program, |state| {
        require((header_count == 0) == headers.is_null(), CL_INVALID_VALUE)?;
        headers
            .iter(header_count as usize)
            .try_for_each(|header| state.get::<Program>(header).map(drop))?;
        let sound = state.build(
            program,
            devices.list(count),
            options.text(),
            CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            (notify, data),
        )?;
        require(sound, CL_COMPILE_PROGRAM_FAILURE)
    }))
}

pub(super) extern "system" fn clLinkProgram(
    context: Id,
    count: u32,
    devices: In<Id>,
    options: In<c_char>,
    input_count: u32,
    inputs: In<Id>,
    notify: Option<Notify>,
    data: Ptr,
    error: Out<cl_int>,
) -> Id {
    error.made(call("clLinkProgram", context, |state| {
        require(input_count > 0, CL_INVALID_VALUE)?;
        let mut code = Vec::new();
        for input in inputs.iter(input_count as usize) {
            let input = state.get_in::<Program>(context, input)?;
            require(
                input.status == CL_BUILD_SUCCESS || input.origin == Origin::Binary,
                CL_INVALID_OPERATION,
            )?;
            code.extend(input.code.iter().chain(b"\n"));
        }
        let options = options.text();
        let binary_type = if options.contains("-create-library") {
            CL_PROGRAM_BINARY_TYPE_LIBRARY
        } else {
            CL_PROGRAM_BINARY_TYPE_EXECUTABLE
        };
        let id = state.create_program(context, devices.list(count), Origin::Link, code)?;
        state.build(id, Vec::new(), options, binary_type, (notify, data))?;
        Ok(id)
    }))
}
