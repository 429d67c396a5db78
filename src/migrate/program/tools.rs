//! Runs the compiler and the archiver.

use std::process::Command;

use crate::base::error::{Error, ErrorKind};

/// Runs a tool, which prints its own messages.
pub(super) fn run(command: &mut Command) -> Result<(), Error> {
    let (status, name) = (status(command)?, command.get_program().display());
    if status.success() {
        Ok(())
    } else {
        Err(Error::new(ErrorKind::Build, format!("{name} failed with {status}")))
    }
}

pub(super) fn status(command: &mut Command) -> Result<std::process::ExitStatus, Error> {
    let status = command.status();
    let name = command.get_program().display();
    status.map_err(|error| Error::new(ErrorKind::Unavailable, format!("cannot run {name}: {error}")))
}
