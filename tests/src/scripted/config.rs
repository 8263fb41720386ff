//! What a scripted platform has, and how it behaves.

use cl_hl::cl_core::cl_sys::*;

/// The reply to an info query: its bytes, or a status.
pub type Answer = Result<Vec<u8>, cl_int>;

/// A scripted platform. By default it has one device, behaves well and runs commands at once.
#[derive(Clone, Debug)]
pub struct Config {
    /// The platform's name.
    pub name: String,
    /// Its devices. The platform has the highest of their versions and all their extensions.
    pub devices: Vec<DeviceConfig>,
    /// Runs a command as late as is allowed: when it is waited for or, once flushed, on
    /// [`run`](super::Driver::run), on the third poll of its status, or shortly after it has a callback.
    ///
    /// The newest ready command goes first, and newer commands of other queues overtake the
    /// awaited ones unless they read or write the caller's memory.
    pub deferred: bool,
    /// Keeps the names of calls. Without it, a launch that runs at once with no event allocates nothing.
    pub log: bool,
    /// Bytes of buffers, images, pipes and SVM beyond which creating one fails.
    pub memory_limit: usize,
    /// Replies that replace the driver's own for a query constant, on any object.
    pub answers: Vec<(cl_uint, Answer)>,
    /// Image formats to list after the usual ones.
    pub extra_formats: Vec<cl_image_format>,
    /// Never calls the callbacks of a failed command, as PoCL 3 and Rusticl do.
    pub silent_failures: bool,
    /// Gives the callbacks of a failed command `CL_COMPLETE`, as PoCL 7 does.
    pub callbacks_claim_success: bool,
    /// Skips the dependants of a failed event but reports them complete, as Intel's runtime does.
    pub dependants_claim_success: bool,
    /// Also fails the commands already queued behind a failed one, as PoCL does.
    pub failure_spreads: bool,
    /// Lets a blocking call succeed though its command failed, as ROCm and PoCL do.
    pub blocking_calls_claim_success: bool,
    /// Runs a command though it waits on a failed one of its own queue, as ROCm does.
    pub ignores_failures_in_own_queue: bool,
    /// Skips a buffer's fill if the caller asks for no event, as Apple's driver may.
    pub fills_need_an_event: bool,
    /// Spoils a transfer of ordinary host memory that has an empty wait list, on a queue that a
    /// user event holds back. Intel's GPU driver stages those as if they ran at once.
    pub stages_blindly: bool,
    /// Refuses a write map that overlaps a live map or ends where one starts, as Intel's GPU
    /// driver does.
    pub touching_maps_overlap: bool,
    /// Calls it misuse to release a sub-buffer that a newer one overlaps, which crashes NVIDIA's
    /// driver. A command's hold on the newer one keeps it alive.
    pub sub_buffers_nest: bool,
    /// Keeps coarse-grained SVM on the device, with a copy on the host for maps. A map of an address
    /// that is mapped already copies nothing, as on Intel's discrete GPUs.
    pub separate_svm: bool,
    /// Invents type names for the parameters of a program made from a binary, as Intel's GPU driver
    /// does if the binary has none.
    pub opaque_binaries: bool,
    /// Reports a `queue_t` parameter as global, as AMD's HSAIL compiler does.
    pub global_queue_parameters: bool,
    /// Refuses a null buffer as a kernel's argument, as clvk does.
    pub refuses_null_buffers: bool,
    /// Maps buffers in place, and keeps one record for an address, as clvk does.
    pub forgets_second_maps: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: "Scripted platform".into(),
            devices: vec![DeviceConfig::default()],
            deferred: false,
            log: true,
            memory_limit: 1 << 30,
            answers: Vec::new(),
            extra_formats: Vec::new(),
            silent_failures: false,
            callbacks_claim_success: false,
            dependants_claim_success: false,
            failure_spreads: false,
            blocking_calls_claim_success: false,
            ignores_failures_in_own_queue: false,
            fills_need_an_event: false,
            stages_blindly: false,
            touching_maps_overlap: false,
            sub_buffers_nest: false,
            separate_svm: false,
            opaque_binaries: false,
            global_queue_parameters: false,
            refuses_null_buffers: false,
            forgets_second_maps: false,
        }
    }
}

impl Config {
    /// The default, but [`deferred`](Self#structfield.deferred).
    pub fn deferred() -> Self {
        Self {
            deferred: true,
            ..Self::default()
        }
    }

    /// The default, with this one device.
    pub fn with_device(device: DeviceConfig) -> Self {
        Self {
            devices: vec![device],
            ..Self::default()
        }
    }

    pub(super) fn version(&self) -> (u32, u32) {
        self.devices
            .iter()
            .map(|device| device.version)
            .max()
            .unwrap_or((3, 0))
    }
}

/// A scripted device. By default it is an OpenCL 3.0 GPU with its own memory, images, pipes and SVM.
#[derive(Clone, Debug)]
pub struct DeviceConfig {
    /// The device's name.
    pub name: String,
    /// Major and minor version. Queries of later versions fail; calls of versions later than the
    /// platform's are violations.
    pub version: (u32, u32),
    /// The `CL_DEVICE_TYPE_*` bits.
    pub kind: cl_device_type,
    /// Whether it says that it shares the host's memory.
    pub unified_memory: bool,
    /// Extension names, separated by spaces. Each is listed as version 1.0.0.
    pub extensions: String,
    /// Whether it has images.
    pub images: bool,
    /// Whether it has pipes, given version 2.0 or later.
    pub pipes: bool,
    /// The `CL_DEVICE_SVM_*` bits, given version 2.0 or later.
    pub svm: cl_device_svm_capabilities,
    /// Whether on-device queues can be made and passed to kernels, given version 2.0 or later.
    pub device_queues: bool,
    /// The most work-items in a group.
    pub max_work_group: usize,
    /// Replies that replace the driver's own for a query constant, on this device.
    pub answers: Vec<(cl_device_info, Answer)>,
}

impl Default for DeviceConfig {
    fn default() -> Self {
        Self {
            name: "Scripted device".into(),
            version: (3, 0),
            kind: CL_DEVICE_TYPE_GPU,
            unified_memory: false,
            extensions: "cl_khr_fp64".into(),
            images: true,
            pipes: true,
            svm: CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
            device_queues: false,
            max_work_group: 256,
            answers: Vec::new(),
        }
    }
}

/// The last reply given for `param`.
pub(super) fn scripted_answer(answers: &[(cl_uint, Answer)], param: cl_uint) -> Option<Answer> {
    answers
        .iter()
        .rfind(|(key, _)| *key == param)
        .map(|(_, answer)| answer.clone())
}
