//! The format of a saved program, which is also that of a cache entry.
//!
//! docs/programs.md describes it. Any change to it needs a new [`VERSION`].

use std::sync::Arc;

use cl_core::types::TypeQualifier;
use xxhash_rust::xxh3::xxh3_128;

use super::{
    Kept, Program, binary,
    driver::{self, Handle},
    options::ARGUMENT_INFO,
};
use crate::{
    Context, Device, Error, Parameter, Result,
    context::ContextCore,
    signature::{Answer, Answers},
    util::{Map, sort_by},
};

const MAGIC: &[u8; 8] = b"CLHLPROG";
pub(super) const VERSION: u32 = 2;

impl Program {
    /// Returns the program as bytes for [`load`](Self::load): each device's binary and log, the
    /// kernels' parameters and their types, and a checksum.
    ///
    /// PoCL compiles every kernel to answer, which can take seconds.
    ///
    /// # Errors
    /// Fails if the driver does, or has no binary for a device.
    pub fn save(&self) -> Result<Vec<u8>> {
        self.encode(0)
    }

    /// Loads a [saved](Self::save) program, with its argument checks, for every device of the
    /// context. Each gets the binary of its own model and driver, in whatever order they come.
    ///
    /// # Errors
    /// Fails if the bytes are damaged or of another format, or lack a binary for a device.
    ///
    /// # Safety
    /// The bytes come from `save`, through hands that you trust: drivers run them as code. The
    /// checksum detects accidents, not forgery.
    pub unsafe fn load(context: &Context, bytes: &[u8]) -> Result<Self> {
        // SAFETY: the caller's contract is the same.
        let (handle, kept) = unsafe { Saved::decode(bytes)?.load(&context.core, ARGUMENT_INFO) }?;
        Ok(Self::keeping(handle, kept))
    }

    /// Saves the program under a cache key.
    pub(super) fn encode(&self, key: u128) -> Result<Vec<u8>> {
        let mut out = Writer([&MAGIC[..], &VERSION.to_le_bytes(), &key.to_le_bytes()].concat());
        let (binaries, logs) = (self.binaries()?, self.logs()?);
        out.number(binaries.len() as u64);
        for (device, binary) in &binaries {
            let log = logs.iter().find(|(it, _)| it == device);
            out.bytes(identity(device)?);
            out.bytes(log.map_or("", |(_, log)| log));
            out.bytes(binary);
        }
        let kernels = self.signatures()?;
        let known = kernels
            .iter()
            .filter_map(|it| Some((&it.name, it.parameters.as_ref()?)));
        out.number(known.clone().count() as u64);
        for (name, parameters) in known {
            out.bytes(name);
            out.number(parameters.len() as u64);
            for parameter in parameters {
                out.bytes(&parameter.name);
                out.bytes(&parameter.type_name);
                out.number(u32::from(parameter.address).into());
                out.number(u32::from(parameter.access).into());
                out.number(parameter.qualifiers.bits());
            }
        }
        self.learn_types(Vec::new());
        Ok(out.finish(self.0.types.answers()))
    }
}

/// Returns what a binary is valid for: the device's model and its driver.
pub(super) fn identity(device: &Device) -> Result<String> {
    let platform = device.platform();
    Ok(format!(
        "{} ({}, {}-bit), driver {}, on {} ({})",
        device.label(),
        device.version()?,
        device.address_bits()?,
        device.driver_version()?,
        platform.name()?,
        platform.version()?,
    ))
}

/// A saved program whose checksum is right.
pub(super) struct Saved<'a> {
    pub(super) key: u128,
    builds: Vec<Build<'a>>,
    parameters: Map<String, Vec<Parameter>>,
    /// All the bytes that come before the answers.
    start: &'a [u8],
    answers: Answers,
}

struct Build<'a> {
    identity: &'a str,
    log: &'a str,
    binary: &'a [u8],
}

impl<'a> Saved<'a> {
    pub(super) fn decode(bytes: &'a [u8]) -> Result<Self> {
        let Some((version, _)) = bytes
            .strip_prefix(MAGIC)
            .and_then(<[u8]>::split_first_chunk)
        else {
            return Err(Error::invalid("the bytes are not a saved program"));
        };
        let version = u32::from_le_bytes(*version);
        if !(1..=VERSION).contains(&version) {
            return Err(Error::invalid(format!(
                "the program was saved in format {version}, and only formats 1 to {VERSION} can be loaded"
            )));
        }
        (bytes.split_last_chunk())
            .filter(|(body, checksum)| xxh3_128(body).to_le_bytes() == **checksum)
            .and_then(|(body, _)| Reader(body).saved(version))
            .ok_or_else(|| Error::invalid("the saved program is damaged or cut short"))
    }

    /// Returns the bytes of a program in the current format, with these answers added.
    pub(super) fn amended(mut self, answers: impl Iterator<Item = (String, Answer)>) -> Vec<u8> {
        self.answers.extend(answers);
        Writer(self.start.to_vec()).finish(self.answers)
    }

    /// # Safety
    /// As for [`Program::load`].
    pub(super) unsafe fn load(
        self,
        context: &Arc<ContextCore>,
        options: &str,
    ) -> Result<(Handle, Kept)> {
        let (mut binaries, mut logs) = (Vec::new(), Vec::new());
        for device in &context.devices {
            let wanted = identity(device)?;
            let Some(build) = self.builds.iter().find(|build| build.identity == wanted) else {
                let saved: Vec<_> = self.builds.iter().map(|build| build.identity).collect();
                return Err(Error::invalid(format!(
                    "the program was saved for {saved:?}, not for {wanted:?}"
                )));
            };
            binaries.push((device, build.binary));
            if !build.log.is_empty() {
                logs.push((device.clone(), build.log.to_owned()));
            }
        }
        // SAFETY: the caller trusts the bytes, which are whole and were made for these devices.
        let handle = driver::build(unsafe { binary::create(context, &binaries) }?, options)?;
        let kept = Kept {
            logs: Some(logs),
            parameters: self.parameters,
            answers: self.answers,
            ..Kept::default()
        };
        Ok((handle, kept))
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn finish(mut self, answers: Answers) -> Vec<u8> {
        let mut answers = Vec::from_iter(answers);
        sort_by(&mut answers, |a, b| a.0.cmp(&b.0));
        self.number(answers.len() as u64);
        for (question, answer) in answers {
            let (class, size, offset) = answer.to_parts();
            self.bytes(question);
            self.bytes(class);
            self.number(size);
            self.number(offset);
        }
        let checksum = xxh3_128(&self.0);
        self.0.extend(checksum.to_le_bytes());
        self.0
    }

    fn number(&mut self, number: u64) {
        self.0.extend(number.to_le_bytes());
    }

    fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.number(bytes.as_ref().len() as u64);
        self.0.extend(bytes.as_ref());
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn saved(&mut self, version: u32) -> Option<Saved<'a>> {
        let whole = self.0;
        self.0.split_off(..MAGIC.len() + size_of_val(&VERSION))?;
        let saved = Saved {
            key: u128::from_le_bytes(self.array()?),
            builds: self.list(|this| {
                Some(Build {
                    identity: this.text()?,
                    log: this.text()?,
                    binary: this.bytes()?,
                })
            })?,
            parameters: self
                .list(|this| Some((this.text()?.into(), this.list(Self::parameter)?)))?,
            start: &whole[..whole.len() - self.0.len()],
            answers: match version {
                1 => Answers::default(),
                _ => self.list(Self::answer)?,
            },
        };
        self.0.is_empty().then_some(saved)
    }

    fn parameter(&mut self) -> Option<Parameter> {
        Some(Parameter {
            name: self.text()?.into(),
            type_name: self.text()?.into(),
            address: self.number::<u32>()?.into(),
            access: self.number::<u32>()?.into(),
            qualifiers: TypeQualifier::from_bits_retain(self.number()?),
        })
    }

    fn answer(&mut self) -> Option<(String, Answer)> {
        let question = self.text()?.into();
        Some((
            question,
            Answer::from_parts(self.text()?, self.number()?, self.number()?),
        ))
    }

    fn list<T, C: Default + Extend<T>>(
        &mut self,
        item: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<C> {
        let mut list = C::default();
        for _ in 0..self.number::<u64>()? {
            list.extend([item(self)?]);
        }
        Some(list)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.number::<usize>()?;
        self.0.split_off(..len)
    }

    fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        u64::from_le_bytes(self.array()?).try_into().ok()
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }
}
