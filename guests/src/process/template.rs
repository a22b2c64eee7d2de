//! A started program that waits to fork ranks.

use std::io;
use std::mem::offset_of;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::rc::Rc;

use bytemuck::{Zeroable, bytes_of};

use super::channel::Channel;
use super::error::{Attempt, HostError};
use super::mailbox::Mailbox;
use super::places::Places;
use super::wire::{Helper, Order, OrderKind, Request};

/// What a program's shim has said of itself. It holds in every process forked from there.
pub(super) struct Image {
    hello: Request,
    pub(super) places: Places,
    pub(super) mailbox: Option<Mailbox>,
}

pub(super) struct Template {
    pub(super) image: Rc<Image>,
    control: Channel,
}

impl Image {
    /// Answers the greeting `hello`, which has come over `channel`.
    pub(super) fn new(
        hello: Request,
        file: &Path,
        channel: &Channel,
    ) -> Result<Rc<Self>, HostError> {
        let (mailbox, shared) = Mailbox::new().unzip();
        channel
            .0
            .send(&[0], shared.as_ref().map(AsFd::as_fd).as_slice())
            .to("answer a greeting")?;
        Ok(Rc::new(Self { places: Places::new(file.to_owned(), hello.site), hello, mailbox }))
    }

    pub(super) fn address(&self, helper: Helper) -> i64 {
        self.hello.arguments[helper as usize]
    }
}

impl Template {
    pub(super) fn new(image: Rc<Image>, control: Channel) -> Self {
        Self { image, control }
    }

    fn order(
        &self,
        kind: OrderKind,
        pid: i32,
        text: &[u8],
        files: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        let mut order = Order { kind: kind as i64, pid: pid.into(), ..Order::zeroed() };
        let room = order.text.get_mut(..text.len()).ok_or(io::ErrorKind::InvalidFilename)?;
        room.copy_from_slice(text);
        self.control.0.send(&bytes_of(&order)[..offset_of!(Order, text) + text.len()], files)
    }

    fn answer(&self) -> io::Result<i64> {
        let answer = self.control.receive()?.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(answer.request.arguments[0])
    }

    /// Has it fork a rank, whose `files` are its channel and any standard input.
    pub(super) fn fork(
        &self,
        directory: &Path,
        variables: &[(String, String)],
        files: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        let mut text = [directory.as_os_str().as_bytes(), b"\0"].concat();
        text.extend(
            variables.iter().flat_map(|(name, value)| format!("{name}={value}\0").into_bytes()),
        );
        text.push(0);
        self.order(OrderKind::Fork, 0, &text, files)
    }

    /// How a rank has ended. Until this is called, its pid cannot become another process's.
    pub(super) fn reap(&self, pid: i32) -> io::Result<ExitStatus> {
        self.order(OrderKind::AwaitOne, pid, &[], &[])?;
        self.answer().map(|status| ExitStatus::from_raw(status as i32))
    }

    /// Waits for all its ranks, which have ended or been killed.
    pub(super) fn reap_all(&self) -> io::Result<()> {
        self.order(OrderKind::AwaitAll, 0, &[], &[])?;
        self.answer().map(drop)
    }
}
