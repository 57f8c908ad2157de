//! The signals that stop `run` and `dev`.

use tokio::signal::unix::{SignalKind, signal};

use super::outcome::CommandResult;

/// Resolves at the first SIGINT or SIGTERM. A second one ends the process at once.
pub fn shutdown_signal() -> CommandResult<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut next = async move || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
    Ok(async move {
        next().await;
        tokio::task::spawn_local(async move {
            next().await;
            std::process::exit(130);
        });
    })
}
