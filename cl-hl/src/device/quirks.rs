//! What a device's driver does differently, as named flags.
//!
//! This is the only place that recognises a driver. The work-around that a flag switches lives
//! beside its feature.

/// The drivers that have flags of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Driver {
    /// With its major version, and whether the device is the host's own processor.
    Pocl(u32, bool),
    IntelCpu,
    IntelGpu,
    Amd,
    Apple,
    Clvk,
    Nvidia,
    Oclgrind,
    Rusticl,
    Other,
}

impl Driver {
    /// A device's own strings do not tell: PoCL's can be overridden, or be those of a server.
    fn of_platform(name: &str, version: &str, is_host: bool) -> Self {
        match name {
            "Portable Computing Language" => {
                // As in "OpenCL 3.0 PoCL 7.1  Linux, Release".
                let release = version.split_whitespace().nth(3).unwrap_or_default();
                let major = release.split('.').next().and_then(|it| it.parse().ok());
                Self::Pocl(major.unwrap_or(0), is_host)
            }
            "Intel(R) OpenCL" => Self::IntelCpu,
            "AMD Accelerated Parallel Processing" => Self::Amd,
            "Apple" => Self::Apple,
            "clvk" => Self::Clvk,
            "Oclgrind" => Self::Oclgrind,
            "rusticl" => Self::Rusticl,
            _ if name.starts_with("Intel(R) OpenCL") && name.ends_with("Graphics") => {
                Self::IntelGpu
            }
            _ if name.starts_with("NVIDIA") => Self::Nvidia,
            _ => Self::Other,
        }
    }
}

macro_rules! quirks {
    ($($(#[$doc:meta])* $flag:ident: $drivers:pat,)*) => {
        /// A device's flags. Public only so that tests can set them.
        #[doc(hidden)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Quirks {
            $($(#[$doc])* pub $flag: bool,)*
        }

        impl Quirks {
            pub(super) fn of_platform(name: &str, version: &str, is_host: bool) -> Self {
                use Driver::*;
                let driver = Driver::of_platform(name, version, is_host);
                Self { $($flag: matches!(driver, $drivers),)* }
            }
        }
    };
}

quirks! {
    // Contexts, queues and events.

    /// While other threads create and free objects, `clCreateContext` and `clSVMAlloc` now and
    /// then fail for no reason of the caller's.
    creation_fails_at_random: Nvidia,
    /// A queue runs inside `clFlush`, which never returns behind an unfinished user event.
    flush_runs_the_queue: Oclgrind,
    /// No command ends before all those of its flush have run, one of which may be behind a user event.
    ends_commands_by_flush: Rusticl,
    /// A kernel runs on the thread that waits for it, and two such threads abort.
    runs_one_queue_at_a_time: Oclgrind,
    /// A command that fails crashes the process if its event has been released, or if another of
    /// its dependencies ends meanwhile.
    fails_commands_unsafely: Pocl(..),
    /// A command crashes the process if two events of its wait list fail.
    second_failure_crashes: IntelCpu,
    /// A blocking call, or `clFinish`, returns only once the queue is empty (PoCL), or at once if
    /// the queue has been flushed (Rusticl).
    blocking_calls_misbehave: Pocl(..) | Rusticl,
    /// A blocking call, `clFinish` or a wait fails if any earlier command has, so no event need be
    /// asked.
    blocking_calls_report_failure: Nvidia,
    /// A command fails only if an event ahead of it does.
    fails_only_through_events: Pocl(_, true),
    /// A command's failure shows in its own event, and neither in later ones nor in any call.
    only_own_event_shows_failure: Amd,
    /// A transfer with an empty wait list goes through staging memory, which is copied without
    /// seeing that the queue is behind a user event.
    stages_past_user_events: IntelGpu,
    /// The process can crash during `exit` while a kernel's first launch is pending.
    exit_races_with_work: Pocl(..) | Rusticl,
    /// While an event has a callback a thread spins, and the callback comes up to 20 ms late.
    callbacks_spin: Nvidia,

    // Memory.

    /// A fill counts patterns in 32 bits: from 2^31 of them it hangs, stops short or overruns.
    fill_counts_in_32_bits: Nvidia,
    /// Releasing a sub-buffer while another thread uses its parent crashes.
    sub_buffer_release_races: Nvidia | Pocl(6.., _),
    /// Two threads that enqueue on a buffer with sub-buffers change its records with no lock.
    enqueues_race_on_sub_buffers: Pocl(6.., _),
    /// A command that has the last reference to a buffer with sub-buffers uses it after freeing it.
    commands_outlive_sub_buffers: Pocl(6.., _),
    /// Freeing a sub-buffer crashes if a newer one overlaps it.
    sub_buffers_go_newest_first: Nvidia,
    /// A pipe is written one packet past the end of its memory.
    pipes_overrun: IntelCpu,
    /// A launch takes no reference to a sampler, or to a 1D image over a buffer.
    launch_retains_too_little: Pocl(..),
    /// Memory is allocated at its first use, and the process crashes if that fails.
    crashes_when_allocation_fails: Pocl(..),
    /// A copy between a buffer and any layer of a 1D image array but the first is refused.
    refuses_copies_of_array_layers: Nvidia,
    /// A fill that is given no event may be dropped.
    fill_needs_event: Apple,
    /// A map for writing is refused if it ends where a live mapping starts.
    refuses_adjacent_maps: IntelGpu,

    // Programs and kernels.

    /// The driver keeps a cache of its own on disk.
    caches_builds: Pocl(..) | Nvidia,
    /// That cache is not known to notice a change to an included file.
    cache_ignores_includes: Nvidia,
    /// A word of the compiler's options that is no option crashes the process.
    stray_option_crashes: Oclgrind | Rusticl,
    /// The compiler's options are split at every space, even one in quotes.
    splits_quoted_options: Rusticl,
    /// A kernel's name of over 250 bytes aborts the process or overruns the heap.
    long_kernel_names_crash: Pocl(..7, _) | Nvidia,
    /// Listing the kernels of a program overruns the heap if a name is long.
    overruns_kernel_names: Nvidia,
    /// Argument information is hidden unless the link has `-cl-kernel-arg-info` too. The
    /// specification has no such linker option, and Intel's runtime refuses it.
    links_with_argument_flag: Pocl(..),
    /// Built-in kernels need a build, which the specification makes an error.
    builds_built_in_kernels: Pocl(..),
    /// The build log ignores `#line`, and calls the whole source `input.cl`.
    log_names_input_cl: Oclgrind,
    /// Once a parameter has been given SVM, that kernel object fails a launch with a buffer for it.
    svm_argument_sticks: Nvidia,
    /// On llvmpipe, a work-item leaves its loops early once it has made 65,535 iterations in all.
    cuts_loops_short: Rusticl,
    /// Kernels may hold inline PTX.
    compiles_ptx: Nvidia,

    // Command buffers.

    /// An update keeps the work-group size chosen for the recorded range.
    update_keeps_work_group: Pocl(..),
    /// Recording a sampler argument aborts or damages the heap.
    recorded_samplers_crash: Pocl(..),
}

impl Quirks {
    /// Calls `create`, several times if the driver [fails at random](Self::creation_fails_at_random).
    pub(crate) fn insist<T, E>(&self, create: impl Fn() -> Result<T, E>) -> Result<T, E> {
        let retries = if self.creation_fails_at_random { 4 } else { 0 };
        (0..retries).fold(create(), |outcome, _| outcome.or_else(|_| create()))
    }
}
