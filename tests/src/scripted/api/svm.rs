//! Shared virtual memory. Each allocation is an object, so that commands can hold it.

use std::collections::BTreeMap;

use cl_hl::cl_core::cl_sys::*;

use super::Kernel;
use crate::scripted::ffi::*;
use crate::scripted::objects::Body;
use crate::scripted::schedule::Enqueue;
use crate::scripted::work::{Action, Area, Block, Transfer, Work};
use crate::scripted::world::{State, call};

type OnFree = extern "system" fn(Id, u32, *const Ptr, Ptr);

pub(in crate::scripted) struct Svm {
    /// What the host sees.
    pub(in crate::scripted) block: Block,
    /// What commands see, if that is not the same.
    device: Option<Block>,
    /// For each mapped address of separate memory, the copy that its unmap owes, if any.
    maps: BTreeMap<Ptr, Option<Transfer>>,
}

impl Svm {
    /// Where commands find the byte at `address`.
    pub(in crate::scripted) fn on_device(&self, address: Ptr) -> Ptr {
        let offset = address.0.addr() - self.block.start.0.addr();
        self.device
            .as_ref()
            .map_or(address, |block| block.start.plus(offset))
    }
}

impl State {
    /// The allocation that `address` lies in, and the bytes from there to its end.
    pub(in crate::scripted) fn svm_at(&self, address: Ptr) -> Option<(Id, usize)> {
        self.objects
            .iter()
            .find_map(|(&id, object)| match &object.body {
                Body::Svm(svm) if object.references > 0 => {
                    Some((id, svm.block.bytes_from(address)?))
                }
                _ => None,
            })
    }

    /// The allocation that holds `size` bytes at `address`; there being none is a violation.
    fn svm_range(&mut self, address: Ptr, size: usize) -> Outcome<Id> {
        let found = self.svm_at(address).filter(|&(_, space)| size <= space);
        found.map(|(id, _)| id).ok_or_else(|| {
            self.violation(format_args!(
                "no SVM allocation has {size} bytes at {address:?}"
            ));
            CL_INVALID_VALUE
        })
    }

    fn free_svm(&mut self, address: Ptr) -> Outcome {
        let id = self.svm_range(address, 0)?;
        if self.object(id).holds > 0 {
            self.violation("SVM freed while a command uses it");
        }
        self.drop_reference(id);
        Ok(())
    }
}

pub(super) extern "system" fn clSVMAlloc(
    context: Id,
    flags: u64,
    size: usize,
    alignment: u32,
) -> Ptr {
    let needed = if flags & CL_MEM_SVM_FINE_GRAIN_BUFFER == 0 {
        CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
    } else {
        CL_DEVICE_SVM_FINE_GRAIN_BUFFER
    };
    let allocate = |state: &mut State| {
        state.require_device(context, |device| device.svm & needed != 0)?;
        let block = state.allocate(context, size, alignment as usize)?;
        let start = block.start;
        let separate = state.config.separate_svm && needed == CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
        let device = separate.then(|| Block::new(size, 0)).transpose()?;
        let maps = BTreeMap::new();
        let id = state.create(
            context,
            &[],
            Svm {
                block,
                device,
                maps,
            },
        );
        state.object(id).bytes = size;
        Ok(start)
    };
    call("clSVMAlloc", context, allocate).unwrap_or(Ptr::NULL)
}

pub(super) extern "system" fn clSVMFree(context: Id, address: Ptr) {
    // A failure is on record as a violation.
    let _ = call("clSVMFree", context, |state| {
        state.get::<super::Context>(context)?;
        if address == Ptr::NULL {
            Ok(())
        } else {
            state.free_svm(address)
        }
    });
}

pub(super) extern "system" fn clEnqueueSVMFree(
    queue: Id,
    length: u32,
    addresses: In<Ptr>,
    notify: Option<OnFree>,
    data: Ptr,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    let addresses = addresses.list(length);
    let free = move |state: &mut State| match notify {
        Some(notify) => state.call_back(queue, move || {
            notify(queue, length, addresses.as_ptr(), data)
        }),
        // A failure is on record as a violation.
        None => addresses
            .into_iter()
            .for_each(|address| _ = state.free_svm(address)),
    };
    Enqueue::new(
        "clEnqueueSVMFree",
        CL_COMMAND_SVM_FREE,
        queue,
        (count, waits, event),
    )
    .submit(|_, _| Ok(Work::on_device(Action::Other(Box::new(free)), &[])))
}

pub(super) extern "system" fn clEnqueueSVMMemcpy(
    queue: Id,
    blocking: cl_bool,
    target: Ptr,
    source: Ptr,
    size: usize,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueSVMMemcpy",
        CL_COMMAND_SVM_MEMCPY,
        queue,
        (count, waits, event),
    )
    .blocking(blocking)
    .stageable([source, target])
    .submit(|state, _| {
        let mut objects = Vec::new();
        let mut locate = |side: Ptr| {
            require(side != Ptr::NULL && size > 0, CL_INVALID_VALUE)?;
            if state.svm_at(side).is_none() {
                return Outcome::Ok(side);
            }
            let id = state.svm_range(side, size)?;
            objects.push(id);
            Ok(state.held::<Svm>(id).on_device(side))
        };
        let transfer = Transfer::line(locate(source)?, locate(target)?, size);
        Ok(Work {
            on_host: true,
            ..Work::copy(transfer, &objects)?
        })
    })
}

pub(super) extern "system" fn clEnqueueSVMMemFill(
    queue: Id,
    address: Ptr,
    pattern: In<u8>,
    length: usize,
    size: usize,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueSVMMemFill",
        CL_COMMAND_SVM_MEMFILL,
        queue,
        (count, waits, event),
    )
    .submit(|state, _| {
        let id = state.svm_range(address, size)?;
        let area = Area::line(state.held::<Svm>(id).on_device(address));
        let action = super::buffer::fill(area, size, pattern, length)?;
        require(address.0.addr().is_multiple_of(length), CL_INVALID_VALUE)?;
        Ok(Work::on_host(action, &[id]))
    })
}

pub(super) extern "system" fn clEnqueueSVMMap(
    queue: Id,
    blocking: cl_bool,
    flags: u64,
    address: Ptr,
    size: usize,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueSVMMap",
        CL_COMMAND_SVM_MAP,
        queue,
        (count, waits, event),
    )
    .blocking(blocking)
    .submit(|state, _| {
        require(size > 0, CL_INVALID_VALUE)?;
        let id = state.svm_range(address, size)?;
        let svm = state.held::<Svm>(id);
        if svm.device.is_none() || svm.maps.contains_key(&address) {
            return Ok(Work::on_host(Action::Nothing, &[id]));
        }
        let fetch = Transfer::line(svm.on_device(address), address, size);
        svm.maps
            .insert(address, (flags != CL_MAP_READ).then(|| fetch.reversed()));
        Ok(Work::on_host(Action::Copy(fetch), &[id]))
    })
}

pub(super) extern "system" fn clEnqueueSVMUnmap(
    queue: Id,
    address: Ptr,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueSVMUnmap",
        CL_COMMAND_SVM_UNMAP,
        queue,
        (count, waits, event),
    )
    .submit(|state, _| {
        let id = state.svm_range(address, 0)?;
        let owed = state.held::<Svm>(id).maps.remove(&address).flatten();
        Ok(Work::on_host(
            owed.map_or(Action::Nothing, Action::Copy),
            &[id],
        ))
    })
}

pub(super) extern "system" fn clEnqueueSVMMigrateMem(
    queue: Id,
    length: u32,
    addresses: In<Ptr>,
    _sizes: In<usize>,
    _flags: u64,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueSVMMigrateMem",
        CL_COMMAND_SVM_MIGRATE_MEM,
        queue,
        (count, waits, event),
    )
    .submit(|state, _| {
        let objects = addresses
            .iter(length as usize)
            .map(|address| state.svm_range(address, 0))
            .collect::<Outcome<_>>()?;
        Ok(Work {
            objects,
            ..Work::default()
        })
    })
}

pub(super) extern "system" fn clSetKernelArgSVMPointer(
    kernel: Id,
    index: u32,
    address: Ptr,
) -> cl_int {
    status(call("clSetKernelArgSVMPointer", kernel, |state| {
        let object = if address == Ptr::NULL {
            Id::NULL
        } else {
            state.svm_range(address, 0)?
        };
        let argument = state.get::<Kernel>(kernel)?.reset_argument(index)?;
        (argument.object, argument.address) = (object, address);
        Ok(())
    }))
}

pub(super) extern "system" fn clSetKernelExecInfo(
    kernel: Id,
    param: u32,
    size: usize,
    value: In<Ptr>,
) -> cl_int {
    status(call("clSetKernelExecInfo", kernel, |state| {
        state.get::<Kernel>(kernel)?;
        if param == CL_KERNEL_EXEC_INFO_SVM_PTRS {
            let indirect = value
                .iter(size / size_of::<Ptr>())
                .map(|address| state.svm_range(address, 0))
                .collect::<Outcome<_>>()?;
            state.held::<Kernel>(kernel).indirect = indirect;
        }
        Ok(())
    }))
}
