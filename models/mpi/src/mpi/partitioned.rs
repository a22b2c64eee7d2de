//! Partitioned communication. The data goes as one message, once every partition is ready.

use std::cell::RefCell;
use std::slice;

use rankle_machine::transport::Counter;
use rankle_observation::{Address, Buffer, Call, Role, SendMode};
use rankle_sim_core::{Digest, Map};

use super::point_to_point::Returns;
use super::request::Yield;
use super::{Destination, Mpi, Request, Source};
use crate::comm::Comm;
use crate::datatype::Datatype;
use crate::error::{Error, ErrorClass, Result, require};

/// One end of a partitioned transfer.
pub struct Partitioned {
    is_send: bool,
    address: Address,
    partition: Datatype,
    partitions: u64,
    /// The peer, with a tag that only the matching end has.
    peer: Destination,
    comm: Comm,
    /// The latest start, and the partitions that have been marked ready since.
    round: RefCell<Option<(Request, Map<u64, ()>)>>,
}

impl Partitioned {
    fn whole(&self) -> Result<Buffer> {
        self.partition.buffer(self.address, self.partitions)
    }

    fn latest_start(&self, partition: u64, is_send: bool) -> Result<Request> {
        let kind = if is_send { "send" } else { "receive" };
        require(self.is_send == is_send, ErrorClass::Request, || {
            format!("it takes a partitioned {kind}")
        })?;
        require(partition < self.partitions, ErrorClass::Arg, || {
            format!("there is no partition {partition} among {}", self.partitions)
        })?;
        let request = self.round.borrow().as_ref().map(|(request, _)| request.clone());
        request.ok_or_else(|| Error::program(ErrorClass::Request, "it has not been started"))
    }
}

impl Mpi {
    /// `MPI_Psend_init`, of so many of `partition` at `address`.
    pub fn psend_init(
        &self,
        data: (Address, u64, Datatype),
        to: Destination,
        comm: &Comm,
    ) -> Result<Partitioned> {
        self.validate("MPI_Psend_init", || self.partitioned(true, data, to, comm))
    }

    /// `MPI_Precv_init`, whose peer is no wildcard.
    pub fn precv_init(
        &self,
        data: (Address, u64, Datatype),
        from: Destination,
        comm: &Comm,
    ) -> Result<Partitioned> {
        self.validate("MPI_Precv_init", || self.partitioned(false, data, from, comm))
    }

    /// Two ends match in the order in which they are made.
    fn partitioned(
        &self,
        is_send: bool,
        (address, partitions, partition): (Address, u64, Datatype),
        Destination { rank, tag }: Destination,
        comm: &Comm,
    ) -> Result<Partitioned> {
        let key = (comm.context(), [comm.rank(), comm.seat_of(rank)?, tag], is_send);
        let mut made = self.job.partitioned_ends.borrow_mut();
        let nth = made.entry(key).and_modify(|made| *made += 1).or_default();
        let tag = u64::from(Digest::default().with(tag.into()).with(*nth)) as u32;
        let (peer, comm, round) = (Destination { rank, tag }, comm.aside(), RefCell::default());
        Ok(Partitioned { is_send, address, partition, partitions, peer, comm, round })
    }

    pub(super) async fn start_partitioned(&self, transfer: &Partitioned) -> Result<Request> {
        let (function, Destination { rank, tag }) = ("MPI_Start", transfer.peer);
        let request = if transfer.is_send {
            self.open_request(function, "to mark every partition ready").await?
        } else {
            let from = (Source { rank: Some(rank), tag: Some(tag) }, None);
            self.start_recv((function, Returns::AtOnce), &transfer.whole()?, from, &transfer.comm)
                .await?
        };
        transfer.round.replace(Some((request.clone(), Map::default())));
        if transfer.is_send && transfer.partitions == 0 {
            self.send_partitions(function, transfer, request.clone()).await?;
        }
        Ok(request)
    }

    /// `MPI_Pready`, as a call of `function`. The partition is MPI's from then on.
    pub async fn pready(
        &self,
        function: &'static str,
        partition: u64,
        transfer: &Partitioned,
    ) -> Result {
        let request = self.validate(function, || transfer.latest_start(partition, true))?;
        let offset = transfer.partition.extent().wrapping_mul(partition as i64);
        let data = transfer
            .partition
            .buffer(Address(transfer.address.0.wrapping_add_signed(offset)), 1)?;
        let mark = async || {
            self.lend(Role::Alone, slice::from_ref(&data), &[]);
            let loan = self.new_request(Call::Local(function), Counter::default(), Yield::Nothing);
            let mut round = transfer.round.borrow_mut();
            let (_, ready) = round.as_mut().expect("it has been started");
            require(ready.insert(partition, ()).is_none(), ErrorClass::Arg, || {
                format!("partition {partition} is ready already")
            })?;
            Ok((request.and([loan]), ready.len() as u64 == transfer.partitions))
        };
        match self.call(Call::Local(function), mark).await? {
            (request, true) => self.send_partitions(function, transfer, request).await,
            (_, false) => Ok(()),
        }
    }

    async fn send_partitions(
        &self,
        function: &'static str,
        transfer: &Partitioned,
        request: Request,
    ) -> Result {
        let how = (function, SendMode::Standard, Returns::AtOnce);
        let sent = self.start_send(how, &transfer.whole()?, transfer.peer, &transfer.comm).await?;
        self.close_request(&request.and([sent]));
        Ok(())
    }

    /// `MPI_Parrived`.
    pub async fn parrived(&self, partition: u64, transfer: &Partitioned) -> Result<bool> {
        let request = self.validate("MPI_Parrived", || transfer.latest_start(partition, false))?;
        Ok(!self.test_for("MPI_Parrived", super::Quorum::All, &[&request]).await?.is_empty())
    }
}
