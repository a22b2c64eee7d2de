//! The operations of reductions and accumulates.

use rankle_mpi::{Datatype, ErrorClass, Op};
use rankle_observation::{Address, ReduceOp};

use super::memory::Data;
use super::{Call, Done, datatypes, refuse};
use crate::mpi::abi::*;
use crate::mpi::rank::CRank;

#[derive(Clone, Copy)]
pub(in crate::mpi) enum Operation {
    Predefined(ReduceOp),
    User { function: i64, commutes: bool },
}

impl Operation {
    pub(in crate::mpi) fn commutes(self) -> bool {
        match self {
            Self::Predefined(op) => !matches!(op, ReduceOp::Replace | ReduceOp::NoOp),
            Self::User { commutes, .. } => commutes,
        }
    }

    pub(super) fn predefined(handle: MPI_Op) -> Option<Self> {
        Some(Self::Predefined(match handle {
            MPI_SUM => ReduceOp::Sum,
            MPI_PROD => ReduceOp::Prod,
            MPI_MIN => ReduceOp::Min,
            MPI_MAX => ReduceOp::Max,
            MPI_LAND => ReduceOp::Land,
            MPI_LOR => ReduceOp::Lor,
            MPI_LXOR => ReduceOp::Lxor,
            MPI_BAND => ReduceOp::Band,
            MPI_BOR => ReduceOp::Bor,
            MPI_BXOR => ReduceOp::Bxor,
            MPI_MINLOC => ReduceOp::MinLoc,
            MPI_MAXLOC => ReduceOp::MaxLoc,
            MPI_REPLACE => ReduceOp::Replace,
            MPI_NO_OP => ReduceOp::NoOp,
            _ => return None,
        }))
    }
}

pub(in crate::mpi) fn create(
    call: &Call<'_>,
    function: i64,
    commutes: bool,
    out: Out<MPI_Op>,
) -> Done {
    call.give(out, Operation::User { function, commutes })
}

/// The operation of a one-sided call.
pub(super) fn one_sided(call: &Call<'_>, handle: MPI_Op) -> Done<ReduceOp> {
    match call.get(handle)? {
        Operation::Predefined(op) => Ok(op),
        Operation::User { .. } => {
            refuse(ErrorClass::Op, "one-sided calls take only predefined operations")
        }
    }
}

/// The operation of a reduction of the datatype `handle`.
pub(in crate::mpi) fn op(call: &Call<'_>, op: MPI_Op, handle: MPI_Datatype) -> Done<Op> {
    let function = match call.get(op)? {
        Operation::Predefined(op) => {
            return datatypes::require_basic(call, handle, op).map(|()| op.into());
        }
        Operation::User { function, .. } => function,
    };
    let user = UserFunction { function, handle, datatype: call.committed(handle)? };
    let rank = call.rank.this.clone();
    Ok(Op::user(move |input, inout| {
        let rank = rank.upgrade().expect("an operation runs inside one of its rank's calls");
        let stop = rank.stop_in_callback.take().or_else(|| user.apply(&rank, input, inout).err());
        rank.stop_in_callback.set(stop);
    }))
}

pub(in crate::mpi) fn reduce_local(
    call: &Call<'_>,
    input: In<Void>,
    inout: Data,
    handle: MPI_Op,
) -> Done {
    let op = op(call, handle, inout.datatype)?;
    let input = input.of(inout.count, inout.datatype).buffer(call)?;
    Ok(call.mpi.reduce_local(&input, &inout.buffer(call)?, op)?)
}

struct UserFunction {
    function: i64,
    handle: MPI_Datatype,
    datatype: Datatype,
}

impl UserFunction {
    /// Lays both operands out in the program's memory, and has its function combine them.
    fn apply(&self, rank: &CRank, input: &[u8], inout: &mut [u8]) -> Done {
        let Some(count @ 1..) = self.datatype.count_in(inout.len() as u64) else { return Ok(()) };
        let mut operand = self.datatype.buffer(Address(0), count)?;
        let lowest = operand.address.0;
        // The function may copy whole structs, padding and all. Its other arguments lie in front.
        let margin = self.datatype.extent().unsigned_abs().next_multiple_of(16) + 16;
        let span = operand.layout.extent().next_multiple_of(16) + 2 * margin;
        let block = rank.allocate(2 * span)?;
        let mut addresses = [block + margin, block + span + margin].map(|it| it.0);
        for (address, data) in addresses.iter_mut().zip([input, inout]) {
            operand.address = Address(*address);
            rank.mpi.store_packed(&operand, data)?;
            *address = address.wrapping_sub(lowest);
        }
        rank.mpi.store(block, bytemuck::bytes_of(&[count as i64, self.handle.0]))?;
        let arguments = [addresses[0], addresses[1], block.0, block.0 + 8].map(|it| it as i64);
        rank.call_back_at_once(self.function, &arguments)?;
        let total = rank.mpi.load_packed(&operand)?;
        inout.iter_mut().zip(total).for_each(|(byte, new)| *byte = new);
        rank.deallocate(block);
        Ok(())
    }
}
