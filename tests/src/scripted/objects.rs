//! A platform's objects, and their reference counts.

use std::mem;

use cl_hl::cl_core::cl_sys::*;

use super::api::{Context, Device, Event, Kernel, Mem, Program, Queue, Sampler, Svm};
use super::ffi::{Id, Outcome, Ptr, require};
use super::world::{State, in_callback};

/// The contents of one kind of object.
pub(super) trait Kind: Sized {
    const INVALID: cl_int;
    const NAME: &str;
    fn of(body: &mut Body) -> Option<&mut Self>;
    fn into_body(self) -> Body;
}

macro_rules! kinds {
    ($($kind:ident $name:literal $invalid:ident,)*) => {
        pub(super) enum Body {
            $($kind($kind),)*
        }

        $(impl Kind for $kind {
            const INVALID: cl_int = $invalid;
            const NAME: &str = $name;

            fn of(body: &mut Body) -> Option<&mut Self> {
                if let Body::$kind(contents) = body { Some(contents) } else { None }
            }

            fn into_body(self) -> Body {
                Body::$kind(self)
            }
        })*
    };
}

kinds! {
    Device "device" CL_INVALID_DEVICE,
    Context "context" CL_INVALID_CONTEXT,
    Queue "queue" CL_INVALID_COMMAND_QUEUE,
    Mem "mem" CL_INVALID_MEM_OBJECT,
    Svm "svm" CL_INVALID_VALUE,
    Sampler "sampler" CL_INVALID_SAMPLER,
    Program "program" CL_INVALID_PROGRAM,
    Kernel "kernel" CL_INVALID_KERNEL,
    Event "event" CL_INVALID_EVENT,
}

/// A callback that takes an object and the caller's data.
pub(super) type Notify = extern "system" fn(Id, Ptr);

pub(super) struct Object {
    pub(super) body: Body,
    pub(super) kind: &'static str,
    /// Null for a device.
    pub(super) context: Id,
    /// References that the caller owns.
    pub(super) references: u32,
    /// References that children and unfinished commands own.
    pub(super) holds: u32,
    pub(super) parents: Vec<Id>,
    /// The driver has handed out the handle, so it may be used without a reference.
    lent: bool,
    pub(super) failed_releases: u32,
    pub(super) destructors: Vec<(Notify, Ptr)>,
    /// What it counts towards the memory limit.
    pub(super) bytes: usize,
}

/// An object that the driver has not destroyed yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveObject {
    /// `device`, `context`, `queue`, `mem`, `svm`, `sampler`, `program`, `kernel` or `event`.
    pub kind: &'static str,
    /// The handle's address.
    pub handle: usize,
    /// The caller's references. With none, a child or a command keeps it alive.
    pub references: u32,
    /// It is left because a release of it, or of something that keeps it alive, was made to fail.
    pub excused: bool,
}

impl State {
    /// Makes an object with one reference, which keeps its context and `parents` alive.
    pub(super) fn create<K: Kind>(&mut self, context: Id, parents: &[Id], contents: K) -> Id {
        let id = self.next_id();
        let parents: Vec<_> = parents
            .iter()
            .copied()
            .chain([context])
            .filter(|&id| id != Id::NULL)
            .collect();
        parents.iter().for_each(|&parent| self.hold(parent));
        let object = Object {
            context: if K::NAME == Context::NAME {
                id
            } else {
                context
            },
            body: contents.into_body(),
            kind: K::NAME,
            references: 1,
            holds: 0,
            parents,
            lent: false,
            failed_releases: 0,
            destructors: Vec::new(),
            bytes: 0,
        };
        self.objects.insert(id, object);
        id
    }

    /// The object behind a handle from the caller, who must still have a right to it.
    pub(super) fn get<K: Kind>(&mut self, id: Id) -> Outcome<&mut K> {
        let usable = self
            .objects
            .get(&id)
            .is_some_and(|object| object.references > 0 || object.lent);
        if !usable && id.world() == self.platform.world() {
            self.violation(format_args!("use after release of {} {id:?}", K::NAME));
        }
        require(usable, K::INVALID)?;
        K::of(&mut self.object(id).body).ok_or(K::INVALID)
    }

    /// Like [`get`](Self::get), for an object that must belong to `context`.
    pub(super) fn get_in<K: Kind>(&mut self, context: Id, id: Id) -> Outcome<&mut K> {
        self.get::<K>(id)?;
        require(self.object(id).context == context, CL_INVALID_CONTEXT)?;
        Ok(self.held(id))
    }

    /// The context of a handle from the caller.
    pub(super) fn context_of<K: Kind>(&mut self, id: Id) -> Outcome<Id> {
        self.get::<K>(id)?;
        Ok(self.object(id).context)
    }

    /// An object known to exist.
    pub(super) fn object(&mut self, id: Id) -> &mut Object {
        self.objects
            .get_mut(&id)
            .expect("the object is checked or held")
    }

    /// The contents of an object known to exist.
    pub(super) fn held<K: Kind>(&mut self, id: Id) -> &mut K {
        K::of(&mut self.object(id).body).expect("the object's kind is checked")
    }

    /// A query's reply of a handle, which the caller may then use.
    pub(super) fn lend(&mut self, id: Id) -> Vec<u8> {
        if let Some(object) = self.objects.get_mut(&id) {
            object.lent = true;
        }
        id.bytes()
    }

    pub(super) fn hold(&mut self, id: Id) {
        self.object(id).holds += 1;
    }

    pub(super) fn let_go(&mut self, id: Id) {
        self.object(id).holds -= 1;
        self.destroy_if_unused(id);
    }

    pub(super) fn retain<K: Kind>(&mut self, id: Id) -> Outcome {
        self.get::<K>(id)?;
        self.object(id).references += u32::from(!self.devices.contains(&id));
        Ok(())
    }

    pub(super) fn release<K: Kind>(&mut self, id: Id) -> Outcome {
        if self
            .objects
            .get(&id)
            .is_none_or(|object| object.references == 0)
        {
            self.violation(format_args!("over-release of {} {id:?}", K::NAME));
            return Err(K::INVALID);
        }
        self.get::<K>(id)?;
        if self.devices.contains(&id) {
            return Ok(());
        }
        let is_last = self.object(id).references == 1;
        if is_last && K::NAME != Event::NAME && self.held_back().contains(&id) {
            self.violation(format_args!(
                "{} released while a command that needs it waits on an unfinished user event",
                K::NAME
            ));
        }
        if is_last && in_callback() {
            self.violation(format_args!(
                "last release of {} {id:?} inside a callback",
                K::NAME
            ));
        }
        self.drop_reference(id);
        Ok(())
    }

    /// Gives up one of the caller's references.
    pub(super) fn drop_reference(&mut self, id: Id) {
        let object = self.object(id);
        object.references -= 1;
        object.lent &= object.references > 0;
        self.destroy_if_unused(id);
    }

    fn destroy_if_unused(&mut self, id: Id) {
        let object = self.object(id);
        if object.references > 0 || object.holds > 0 {
            return;
        }
        let (parents, destructors) = (
            mem::take(&mut object.parents),
            mem::take(&mut object.destructors),
        );
        self.objects.remove(&id);
        for (notify, data) in destructors.into_iter().rev() {
            self.call_back(Id::NULL, move || notify(id, data));
        }
        parents.into_iter().for_each(|parent| self.let_go(parent));
    }

    pub(super) fn memory_used(&self) -> usize {
        self.objects.values().map(|object| object.bytes).sum()
    }

    pub(super) fn live_objects(&self) -> Vec<LiveObject> {
        let mut kept = Vec::new();
        let mut live = Vec::new();
        // Children are newer than their parents, so they come first here.
        for (id, object) in self
            .objects
            .iter()
            .rev()
            .filter(|(id, _)| !self.devices.contains(id))
        {
            let excused =
                kept.contains(id) || (1..=object.failed_releases).contains(&object.references);
            if excused {
                kept.extend(&object.parents);
            }
            live.push(LiveObject {
                kind: object.kind,
                handle: id.raw::<u8>().addr(),
                references: object.references,
                excused,
            });
        }
        live
    }
}
