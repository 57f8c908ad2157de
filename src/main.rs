/// The operator's time goes mostly to making and dropping small JSON values, at which glibc's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    use_built_in_name_services();
    return_freed_memory_soon();
    yop::main()
}

/// By default mimalloc keeps freed memory for seconds, and that counts against a container's limit.
fn return_freed_memory_soon() {
    const MILLISECONDS: std::ffi::c_long = 10;
    const KIBIBYTES: std::ffi::c_long = 512;
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, MILLISECONDS);
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, KIBIBYTES);
}

/// Even a static glibc loads the plug-ins that /etc/nsswitch.conf names, and those of another glibc can crash it. This
/// has it use only what it has built in: /etc/hosts, DNS and /etc/passwd.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
#[allow(unsafe_code, reason = "glibc offers this only as a C function")]
fn use_built_in_name_services() {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both are C strings that live for ever, and no other thread has started.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
