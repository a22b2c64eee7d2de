//! Datatypes, packing and operations.

use super::*;
use crate::mpi::bindings::constructors::{Lengths, Recipe};

functions! {
    |call|

    Local {
        MPI_Type_contiguous(count: Count, oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).contiguous(count, oldtype, newtype);
        MPI_Type_vector(count: Count, blocklength: Count, stride: Count, oldtype: MPI_Datatype,
            newtype: Out<MPI_Datatype>)
            => Recipe::new(call).vector(count, blocklength, stride, oldtype, newtype);
        MPI_Type_create_hvector(count: Count, blocklength: Count, stride: Bytes,
            oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).hvector(count, blocklength, stride, oldtype, newtype);
        MPI_Type_indexed(count: Count, blocklengths: In<Count>, displacements: In<Count>,
            oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).indexed(count, Lengths::Each(blocklengths), displacements, oldtype,
                newtype);
        MPI_Type_create_hindexed(count: Count, blocklengths: In<Count>, displacements: In<Bytes>,
            oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).hindexed(count, Lengths::Each(blocklengths), displacements,
                oldtype, newtype);
        MPI_Type_create_indexed_block(count: Count, blocklength: Count, displacements: In<Count>,
            oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).indexed(count, Lengths::All(blocklength), displacements, oldtype,
                newtype);
        MPI_Type_create_hindexed_block(count: Count, blocklength: Count, displacements: In<Bytes>,
            oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).hindexed(count, Lengths::All(blocklength), displacements, oldtype,
                newtype);
        MPI_Type_create_struct(count: Count, blocklengths: In<Count>, displacements: In<Bytes>,
            types: In<MPI_Datatype>, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).structure(count, blocklengths, displacements, types, newtype);
        MPI_Type_create_subarray(ndims: Int, sizes: In<Count>, subsizes: In<Count>,
            starts: In<Count>, order: Int, oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).subarray(ndims, [sizes, subsizes, starts], order, oldtype,
                newtype);
        MPI_Type_create_darray(size: Int, rank: Int, ndims: Int, gsizes: In<Count>,
            distribs: In<Int>, dargs: In<Int>, psizes: In<Int>, order: Int, oldtype: MPI_Datatype,
            newtype: Out<MPI_Datatype>)
            => Recipe::new(call).darray([size, rank, ndims], gsizes, [distribs, dargs, psizes],
                order, oldtype, newtype);
        MPI_Type_create_resized(oldtype: MPI_Datatype, lb: Bytes, extent: Bytes,
            newtype: Out<MPI_Datatype>)
            => Recipe::new(call).resized(oldtype, lb, extent, newtype);
        MPI_Type_dup(oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).dup(oldtype, newtype).await;
        MPI_Type_commit(datatype: InOut<MPI_Datatype>)
            => call.get(datatype.read(call)?).map(|it| it.is_committed.set(true));
        MPI_Type_free(datatype: InOut<MPI_Datatype>)
            => attributes::free_owner(call, datatype).await;

        MPI_Type_match_size(typeclass: Int, size: Int, newtype: Out<MPI_Datatype>)
            => newtype.write(call, predefined::of_size(typeclass, size)?);
        MPI_Type_get_value_index(value_type: MPI_Datatype, index_type: MPI_Datatype,
            pair_type: Out<MPI_Datatype>)
            => pair_type.write(call, predefined::pair_of([value_type, index_type]));
        MPI_Type_create_f90_integer(range: Int, newtype: Out<MPI_Datatype>)
            => newtype.write(call, predefined::of_kind(call, MPI_COMBINER_F90_INTEGER, &[range])?);
        MPI_Type_create_f90_real(precision: Int, range: Int, newtype: Out<MPI_Datatype>)
            => newtype.write(call, predefined::of_kind(call, MPI_COMBINER_F90_REAL, &[precision,
                range])?);
        MPI_Type_create_f90_complex(precision: Int, range: Int, newtype: Out<MPI_Datatype>)
            => newtype.write(call, predefined::of_kind(call, MPI_COMBINER_F90_COMPLEX, &[precision,
                range])?);

        MPI_Type_size(datatype: MPI_Datatype, size: Out<Count>)
            => size.write_count(call, Some(call.datatype(datatype)?.size()));
        MPI_Type_size_x(datatype: MPI_Datatype, size: Out<MPI_Count>)
            => size.write_count(call, Some(call.datatype(datatype)?.size()));
        MPI_Type_get_extent(datatype: MPI_Datatype, lb: Out<Bytes>, extent: Out<Bytes>)
            => datatypes::extent(call, datatype, lb, extent);
        MPI_Type_get_true_extent(datatype: MPI_Datatype, lb: Out<Bytes>, extent: Out<Bytes>)
            => datatypes::true_extent(call, datatype, lb, extent);
        MPI_Type_get_extent_x(datatype: MPI_Datatype, lb: Out<MPI_Count>, extent: Out<MPI_Count>)
            => datatypes::extent(call, datatype, lb, extent);
        MPI_Type_get_true_extent_x(datatype: MPI_Datatype, lb: Out<MPI_Count>,
            extent: Out<MPI_Count>)
            => datatypes::true_extent(call, datatype, lb, extent);
        MPI_Type_get_envelope(datatype: MPI_Datatype, num_integers: Out<Int>,
            num_addresses: Out<Int>, num_datatypes: Out<Int>, combiner: Out<Int>)
            => datatypes::envelope(call, datatype, [num_integers, num_addresses, num_datatypes],
                None, combiner);
        MPI_Type_get_envelope_c(datatype: MPI_Datatype, num_integers: Out<MPI_Count>,
            num_addresses: Out<MPI_Count>, num_large_counts: Out<MPI_Count>,
            num_datatypes: Out<MPI_Count>, combiner: Out<Int>)
            => datatypes::envelope(call, datatype, [num_integers, num_addresses, num_datatypes],
                Some(num_large_counts), combiner);
        MPI_Type_get_contents(datatype: MPI_Datatype, max_integers: Int, max_addresses: Int,
            max_datatypes: Int, integers: Out<Int>, addresses: Out<MPI_Aint>,
            datatypes: Out<MPI_Datatype>)
            => datatypes::contents(call, datatype, [max_integers, max_addresses, 0,
                max_datatypes].map(i64::from), (integers, addresses, Out::new(0), datatypes));
        MPI_Type_get_contents_c(datatype: MPI_Datatype, max_integers: MPI_Count,
            max_addresses: MPI_Count, max_large_counts: MPI_Count, max_datatypes: MPI_Count,
            integers: Out<Int>, addresses: Out<MPI_Aint>, large_counts: Out<MPI_Count>,
            datatypes: Out<MPI_Datatype>)
            => datatypes::contents(call, datatype, [max_integers, max_addresses, max_large_counts,
                max_datatypes].map(i64::from), (integers, addresses, large_counts, datatypes));

        MPI_Pack_size(incount: Count, datatype: MPI_Datatype, comm: MPI_Comm, size: Out<Count>)
            => size.write_count(call,
                length(incount)?.checked_mul(call.datatype(datatype)?.size()));
        MPI_Pack(inbuf: In<Void>, incount: Count, datatype: MPI_Datatype, outbuf: Out<Void>,
            outsize: Count, position: InOut<Count>, comm: MPI_Comm)
            => datatypes::pack(call, None, inbuf.of(incount, datatype), outbuf, outsize, position);
        MPI_Unpack(inbuf: In<Void>, insize: Count, position: InOut<Count>, outbuf: Out<Void>,
            outcount: Count, datatype: MPI_Datatype, comm: MPI_Comm)
            => datatypes::unpack(call, None, inbuf, insize, position, outbuf.of(outcount,
                datatype));
        MPI_Pack_external_size(datarep: In<Char>, incount: Count, datatype: MPI_Datatype,
            size: Out<Bytes>)
            => size.write_count(call,
                length(incount)?.checked_mul(call.datatype(datatype)?.external_size()));
        MPI_Pack_external(datarep: In<Char>, inbuf: In<Void>, incount: Count,
            datatype: MPI_Datatype, outbuf: Out<Void>, outsize: Bytes, position: InOut<Bytes>)
            => datatypes::pack(call, Some(datarep), inbuf.of(incount, datatype), outbuf, outsize,
                position);
        MPI_Unpack_external(datarep: In<Char>, inbuf: In<Void>, insize: Bytes,
            position: InOut<Bytes>, outbuf: Out<Void>, outcount: Count, datatype: MPI_Datatype)
            => datatypes::unpack(call, Some(datarep), inbuf, insize, position, outbuf.of(outcount,
                datatype));

        MPI_Op_create(user_fn: Callback<MPI_User_function>, commute: Flag, op: Out<MPI_Op>)
            => operations::create(call, user_fn.word(), commute, op);
        MPI_Op_create_c(user_fn: Callback<MPI_User_function_c>, commute: Flag, op: Out<MPI_Op>)
            => operations::create(call, user_fn.word(), commute, op);
        MPI_Op_free(op: InOut<MPI_Op>) => call.own(op.read(call)?).and_then(|_| call.free(op));
        MPI_Op_commutative(op: MPI_Op, commute: Out<Flag>)
            => commute.write(call, call.get(op)?.commutes());
        MPI_Reduce_local(sendbuf: In<Void>, recvbuf: InOut<Void>, count: Count,
            datatype: MPI_Datatype, op: MPI_Op)
            => operations::reduce_local(call, sendbuf, recvbuf.of(count, datatype), op);
    }
}
