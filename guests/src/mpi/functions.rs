//! The one table of MPI's C functions. The header, the stubs and the typed arguments come from it.
//!
//! A row is a function's parameters, and after `=>` how they reach a method of
//! [`Mpi`](rankle_mpi::Mpi). Its section says [when it may be called](Kind). A mark such as
//! `#[LocalPoll]` says that a loop of such calls [may be a wait](crate::job::Activity).

use rankle_mpi::{ErrorClass, SendMode, group};
use rankle_observation::Flush;
use rankle_sim_core::Time;

use super::abi::*;
use super::bindings::constructors::{Lengths, Recipe};
use super::bindings::info::Info;
use super::bindings::operations::Operation;
use super::bindings::requests::Patience::{Test, TestSome, Wait};
use super::bindings::synchronisation::modes;
use super::bindings::*;
use super::table::{Function, Kind, functions};
use crate::job::Stage;

functions! {
    |call|

    AnyTime {
        // The environment.
        MPI_Init(argc: InOut<Int>, argv: StringLists) => environment::init(call).await;
        MPI_Init_thread(argc: InOut<Int>, argv: StringLists, required: Int, provided: Out<Int>)
            => environment::init_thread(call, required, provided).await;
        MPI_Initialized(flag: Out<Flag>) => flag.write(call, call.stage() >= Stage::Initialized);
        MPI_Finalized(flag: Out<Flag>) => flag.write(call, call.stage() == Stage::Finalized);
        MPI_Is_thread_main(flag: Out<Flag>) => flag.write(call, true);
        MPI_Query_thread(provided: Out<Int>)
            => provided.write(call, call.objects.thread_level.get());
        MPI_Abort(comm: MPI_Comm, errorcode: Int) => Done::<()>::Err(call.rank.abort(errorcode));
        MPI_Get_version(version: Out<Int>, subversion: Out<Int>)
            => version.write(call, MPI_VERSION).and(subversion.write(call, MPI_SUBVERSION));
        MPI_Get_library_version(version: Out<Char>, resultlen: Out<Int>)
            => environment::library_version(call, version, resultlen);
        #[RemotePoll]
        MPI_Get_processor_name(name: Out<Char>, resultlen: Out<Int>)
            => environment::processor_name(call, name, resultlen);
        #[Clock]
        MPI_Wtime() -> Seconds => Done::Ok(Seconds(call.rank.read_clock().await));
        MPI_Wtick() -> Seconds => Done::Ok(Seconds(Time::from_ns(1)));
        MPI_Alloc_mem(size: MPI_Aint, info: MPI_Info, baseptr: Out<VoidPointer>)
            => baseptr.write(call, environment::alloc_mem(call, natural(size, ErrorClass::Size, "size")?)?);
        MPI_Free_mem(base: InOut<Void>) => environment::free_mem(call, base);
        #[RemotePoll]
        MPI_Get_address(location: In<Void>, address: Out<MPI_Aint>)
            => address.write(call, location.word());
        MPI_Aint_add(base: MPI_Aint, disp: MPI_Aint) -> MPI_Aint
            => Done::Ok(base.wrapping_add(disp));
        MPI_Aint_diff(addr1: MPI_Aint, addr2: MPI_Aint) -> MPI_Aint
            => Done::Ok(addr1.wrapping_sub(addr2));
        MPI_Pcontrol(level: LevelAndRest) => Done::Ok(());

        // Errors.
        MPI_Error_class(errorcode: Int, errorclass: Out<Int>)
            => errorclass.write(call, errors::class(call, errorcode)?);
        MPI_Error_string(errorcode: Int, string: Out<Char>, resultlen: Out<Int>)
            => errors::string(call, errorcode, string, resultlen);
        MPI_Add_error_class(errorclass: Out<Int>)
            => errorclass.write(call, errors::add_code(call, None));
        MPI_Add_error_code(errorclass: Int, errorcode: Out<Int>)
            => errorcode.write(call, errors::add_code(call,
                Some(errors::class(call, errorclass)?)));
        MPI_Add_error_string(errorcode: Int, string: In<Char>)
            => errors::add_string(call, errorcode, string);
        MPI_Comm_create_errhandler(function: Callback<MPI_Comm_errhandler_function>,
            errhandler: Out<MPI_Errhandler>)
            => errors::create_handler::<MPI_Comm>(call, function.word(), errhandler);
        MPI_Win_create_errhandler(function: Callback<MPI_Win_errhandler_function>,
            errhandler: Out<MPI_Errhandler>)
            => errors::create_handler::<MPI_Win>(call, function.word(), errhandler);
        MPI_Comm_set_errhandler(comm: MPI_Comm, errhandler: MPI_Errhandler)
            => errors::set_handler(call, comm, errhandler);
        MPI_Errhandler_set(comm: MPI_Comm, errhandler: MPI_Errhandler)
            => errors::set_handler(call, comm, errhandler);
        MPI_Win_set_errhandler(win: MPI_Win, errhandler: MPI_Errhandler)
            => errors::set_handler(call, win, errhandler);
        MPI_Comm_get_errhandler(comm: MPI_Comm, errhandler: Out<MPI_Errhandler>)
            => errhandler.write(call, errors::handler(call, comm)?);
        MPI_Win_get_errhandler(win: MPI_Win, errhandler: Out<MPI_Errhandler>)
            => errhandler.write(call, errors::handler(call, win)?);
        MPI_Comm_call_errhandler(comm: MPI_Comm, errorcode: Int)
            => errors::call_handler(call, comm, errorcode).await;
        MPI_Win_call_errhandler(win: MPI_Win, errorcode: Int)
            => errors::call_handler(call, win, errorcode).await;
        MPI_Errhandler_free(errhandler: InOut<MPI_Errhandler>)
            => errors::free_handler(call, errhandler);

        // Info.
        MPI_Info_create(info: Out<MPI_Info>) => call.give(info, Info::default());
        MPI_Info_free(info: InOut<MPI_Info>) => call.free(info);
        MPI_Info_dup(info: MPI_Info, newinfo: Out<MPI_Info>) => call.give(newinfo, call.get(info)?);
        MPI_Info_set(info: MPI_Info, key: In<Char>, value: In<Char>)
            => info::set(call, info, key, value);
        MPI_Info_delete(info: MPI_Info, key: In<Char>) => info::delete(call, info, key);
        MPI_Info_get(info: MPI_Info, key: In<Char>, valuelen: Int, value: Out<Char>,
            flag: Out<Flag>)
            => info::get(call, info, key, valuelen, value, flag);
        MPI_Info_get_valuelen(info: MPI_Info, key: In<Char>, valuelen: Out<Int>, flag: Out<Flag>)
            => info::get_valuelen(call, info, key, valuelen, flag);
        MPI_Info_get_nkeys(info: MPI_Info, nkeys: Out<Int>)
            => nkeys.write(call, call.get(info)?.len() as Int);
        MPI_Info_get_nthkey(info: MPI_Info, n: Int, key: Out<Char>)
            => info::get_nthkey(call, info, n, key);
        MPI_Comm_set_info(comm: MPI_Comm, info: MPI_Info) => info::set_for_comm(call, comm, info);
        MPI_Comm_get_info(comm: MPI_Comm, info_used: Out<MPI_Info>)
            => call.give(info_used, info::hints_in_use(call, comm, &info::COMM_HINTS)?);
        MPI_Win_set_info(win: MPI_Win, info: MPI_Info) => info::set_for_window(call, win, info);
        MPI_Win_get_info(win: MPI_Win, info_used: Out<MPI_Info>)
            => call.give(info_used, info::hints_in_use(call, win, &info::WINDOW_HINTS)?);
    }

    Local {
        // Names and attributes.
        MPI_Comm_set_name(comm: MPI_Comm, name: In<Char>) => attributes::set_name(call, comm, name);
        MPI_Comm_get_name(comm: MPI_Comm, name: Out<Char>, resultlen: Out<Int>)
            => attributes::get_name(call, comm, name, resultlen);
        MPI_Comm_create_keyval(copy_fn: Callback<MPI_Comm_copy_attr_function>,
            delete_fn: Callback<MPI_Comm_delete_attr_function>, keyval: Out<Keyval>,
            extra_state: VoidPointer)
            => attributes::create_keyval::<MPI_Comm, _, _>(call, copy_fn, delete_fn, keyval, extra_state);
        MPI_Comm_free_keyval(keyval: InOut<Keyval>)
            => attributes::free_keyval::<MPI_Comm>(call, keyval);
        MPI_Comm_set_attr(comm: MPI_Comm, keyval: Keyval, attribute_val: VoidPointer)
            => attributes::set(call, comm, keyval, attribute_val).await;
        MPI_Comm_get_attr(comm: MPI_Comm, keyval: Keyval, attribute_val: Out<VoidPointer>,
            flag: Out<Flag>)
            => attributes::get(call, comm, keyval, attribute_val, flag);
        MPI_Comm_delete_attr(comm: MPI_Comm, keyval: Keyval)
            => attributes::delete(call, comm, keyval).await;
        MPI_Win_set_name(win: MPI_Win, name: In<Char>) => attributes::set_name(call, win, name);
        MPI_Win_get_name(win: MPI_Win, name: Out<Char>, resultlen: Out<Int>)
            => attributes::get_name(call, win, name, resultlen);
        MPI_Win_create_keyval(copy_fn: Callback<MPI_Win_copy_attr_function>,
            delete_fn: Callback<MPI_Win_delete_attr_function>, keyval: Out<Keyval>,
            extra_state: VoidPointer)
            => attributes::create_keyval::<MPI_Win, _, _>(call, copy_fn, delete_fn, keyval, extra_state);
        MPI_Win_free_keyval(keyval: InOut<Keyval>)
            => attributes::free_keyval::<MPI_Win>(call, keyval);
        MPI_Win_set_attr(win: MPI_Win, keyval: Keyval, attribute_val: VoidPointer)
            => attributes::set(call, win, keyval, attribute_val).await;
        MPI_Win_get_attr(win: MPI_Win, keyval: Keyval, attribute_val: Out<VoidPointer>,
            flag: Out<Flag>)
            => attributes::get(call, win, keyval, attribute_val, flag);
        MPI_Win_delete_attr(win: MPI_Win, keyval: Keyval)
            => attributes::delete(call, win, keyval).await;
        MPI_Type_set_name(datatype: MPI_Datatype, name: In<Char>)
            => attributes::set_name(call, datatype, name);
        MPI_Type_get_name(datatype: MPI_Datatype, name: Out<Char>, resultlen: Out<Int>)
            => attributes::get_name(call, datatype, name, resultlen);
        MPI_Type_create_keyval(copy_fn: Callback<MPI_Type_copy_attr_function>,
            delete_fn: Callback<MPI_Type_delete_attr_function>, keyval: Out<Keyval>,
            extra_state: VoidPointer)
            => attributes::create_keyval::<MPI_Datatype, _, _>(call, copy_fn, delete_fn, keyval, extra_state);
        MPI_Type_free_keyval(keyval: InOut<Keyval>)
            => attributes::free_keyval::<MPI_Datatype>(call, keyval);
        MPI_Type_set_attr(datatype: MPI_Datatype, keyval: Keyval, attribute_val: VoidPointer)
            => attributes::set(call, datatype, keyval, attribute_val).await;
        MPI_Type_get_attr(datatype: MPI_Datatype, keyval: Keyval, attribute_val: Out<VoidPointer>,
            flag: Out<Flag>)
            => attributes::get(call, datatype, keyval, attribute_val, flag);
        MPI_Type_delete_attr(datatype: MPI_Datatype, keyval: Keyval)
            => attributes::delete(call, datatype, keyval).await;
        MPI_Attr_get(comm: MPI_Comm, keyval: Keyval, attribute_val: Out<VoidPointer>,
            flag: Out<Flag>)
            => attributes::get(call, comm, keyval, attribute_val, flag);

        // Groups.
        MPI_Group_size(group: MPI_Group, size: Out<Int>)
            => size.write(call, call.get(group)?.size() as Int);
        MPI_Group_rank(group: MPI_Group, rank: Out<Int>)
            => rank.write(call, groups::position(&call.get(group)?, call.mpi.process().rank()));
        MPI_Group_translate_ranks(group1: MPI_Group, n: Int, ranks1: In<Int>, group2: MPI_Group,
            ranks2: Out<Int>)
            => groups::translate(call, group1, &ranks1.read_all(call, n)?, group2, ranks2);
        MPI_Group_compare(group1: MPI_Group, group2: MPI_Group, result: Out<Int>)
            => result.write(call, groups::code(group::compare(&call.get(group1)?,
                &call.get(group2)?)));
        MPI_Group_union(group1: MPI_Group, group2: MPI_Group, newgroup: Out<MPI_Group>)
            => groups::give(call, newgroup, group::union(&call.get(group1)?, &call.get(group2)?));
        MPI_Group_intersection(group1: MPI_Group, group2: MPI_Group, newgroup: Out<MPI_Group>)
            => groups::give(call, newgroup, group::intersection(&call.get(group1)?,
                &call.get(group2)?));
        MPI_Group_difference(group1: MPI_Group, group2: MPI_Group, newgroup: Out<MPI_Group>)
            => groups::give(call, newgroup, group::difference(&call.get(group1)?,
                &call.get(group2)?));
        MPI_Group_incl(group: MPI_Group, n: Int, ranks: In<Int>, newgroup: Out<MPI_Group>)
            => groups::select(call, group::incl, group, ranks.read_all(call, n)?, newgroup);
        MPI_Group_excl(group: MPI_Group, n: Int, ranks: In<Int>, newgroup: Out<MPI_Group>)
            => groups::select(call, group::excl, group, ranks.read_all(call, n)?, newgroup);
        MPI_Group_range_incl(group: MPI_Group, n: Int, ranges: Ranges, newgroup: Out<MPI_Group>)
            => groups::select(call, group::incl, group, groups::in_ranges(call, n, ranges)?,
                newgroup);
        MPI_Group_range_excl(group: MPI_Group, n: Int, ranges: Ranges, newgroup: Out<MPI_Group>)
            => groups::select(call, group::excl, group, groups::in_ranges(call, n, ranges)?,
                newgroup);
        MPI_Group_free(group: InOut<MPI_Group>) => call.free(group);

        // Communicators.
        #[LocalPoll]
        MPI_Comm_size(comm: MPI_Comm, size: Out<Int>)
            => size.write(call, call.get(comm)?.size() as Int);
        #[LocalPoll]
        MPI_Comm_rank(comm: MPI_Comm, rank: Out<Int>)
            => rank.write(call, call.get(comm)?.rank() as Int);
        MPI_Comm_group(comm: MPI_Comm, group: Out<MPI_Group>)
            => groups::give(call, group, call.get(comm)?.group().clone());
        MPI_Comm_compare(comm1: MPI_Comm, comm2: MPI_Comm, result: Out<Int>)
            => result.write(call, groups::code(call.get(comm1)?.compare(&call.get(comm2)?)));
        MPI_Comm_test_inter(comm: MPI_Comm, flag: Out<Flag>)
            => call.get(comm).and_then(|_| flag.write(call, false));
        MPI_Topo_test(comm: MPI_Comm, status: Out<Int>)
            => call.get(comm).and_then(|_| status.write(call, MPI_UNDEFINED));
        MPI_Comm_get_parent(parent: Out<MPI_Comm>) => parent.write(call, MPI_COMM_NULL);
        MPI_Comm_free(comm: InOut<MPI_Comm>) => attributes::free_owner(call, comm).await;

        // Datatypes.
        MPI_Type_contiguous(count: Int, oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).contiguous(count, oldtype, newtype);
        MPI_Type_vector(count: Int, blocklength: Int, stride: Int, oldtype: MPI_Datatype,
            newtype: Out<MPI_Datatype>)
            => Recipe::new(call).vector(count, blocklength, stride, oldtype, newtype);
        MPI_Type_create_hvector(count: Int, blocklength: Int, stride: MPI_Aint,
            oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).hvector(count, blocklength, stride, oldtype, newtype);
        MPI_Type_indexed(count: Int, blocklengths: In<Int>, displacements: In<Int>,
            oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).indexed(count, Lengths::Each(blocklengths), displacements, oldtype,
                newtype);
        MPI_Type_create_hindexed(count: Int, blocklengths: In<Int>, displacements: In<MPI_Aint>,
            oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).hindexed(count, Lengths::Each(blocklengths), displacements,
                oldtype, newtype);
        MPI_Type_create_indexed_block(count: Int, blocklength: Int, displacements: In<Int>,
            oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).indexed(count, Lengths::All(blocklength), displacements, oldtype,
                newtype);
        MPI_Type_create_hindexed_block(count: Int, blocklength: Int, displacements: In<MPI_Aint>,
            oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).hindexed(count, Lengths::All(blocklength), displacements, oldtype,
                newtype);
        MPI_Type_create_struct(count: Int, blocklengths: In<Int>, displacements: In<MPI_Aint>,
            types: In<MPI_Datatype>, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).structure(count, blocklengths, displacements, types, newtype);
        MPI_Type_create_subarray(ndims: Int, sizes: In<Int>, subsizes: In<Int>, starts: In<Int>,
            order: Int, oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).subarray(ndims, [sizes, subsizes, starts], order, oldtype,
                newtype);
        MPI_Type_create_resized(oldtype: MPI_Datatype, lb: MPI_Aint, extent: MPI_Aint,
            newtype: Out<MPI_Datatype>)
            => Recipe::new(call).resized(oldtype, lb, extent, newtype);
        MPI_Type_dup(oldtype: MPI_Datatype, newtype: Out<MPI_Datatype>)
            => Recipe::new(call).dup(oldtype, newtype).await;
        MPI_Type_commit(datatype: InOut<MPI_Datatype>)
            => call.get(datatype.read(call)?).map(|it| it.is_committed.set(true));
        MPI_Type_free(datatype: InOut<MPI_Datatype>)
            => attributes::free_owner(call, datatype).await;
        MPI_Type_size(datatype: MPI_Datatype, size: Out<Int>)
            => size.write(call, or_undefined(Some(call.datatype(datatype)?.size())));
        MPI_Type_size_x(datatype: MPI_Datatype, size: Out<MPI_Count>)
            => size.write(call, MPI_Count(call.datatype(datatype)?.size() as i64));
        MPI_Type_get_extent(datatype: MPI_Datatype, lb: Out<MPI_Aint>, extent: Out<MPI_Aint>)
            => datatypes::extent(call, datatype, lb, extent);
        MPI_Type_get_true_extent(datatype: MPI_Datatype, lb: Out<MPI_Aint>, extent: Out<MPI_Aint>)
            => datatypes::true_extent(call, datatype, lb, extent);
        MPI_Type_get_extent_x(datatype: MPI_Datatype, lb: Out<MPI_Count>, extent: Out<MPI_Count>)
            => datatypes::extent(call, datatype, lb, extent);
        MPI_Type_get_true_extent_x(datatype: MPI_Datatype, lb: Out<MPI_Count>,
            extent: Out<MPI_Count>)
            => datatypes::true_extent(call, datatype, lb, extent);
        MPI_Type_get_envelope(datatype: MPI_Datatype, num_integers: Out<Int>,
            num_addresses: Out<Int>, num_datatypes: Out<Int>, combiner: Out<Int>)
            => datatypes::envelope(call, datatype, [num_integers, num_addresses, num_datatypes],
                combiner);
        MPI_Type_get_contents(datatype: MPI_Datatype, max_integers: Int, max_addresses: Int,
            max_datatypes: Int, integers: Out<Int>, addresses: Out<MPI_Aint>,
            datatypes: Out<MPI_Datatype>)
            => datatypes::contents(call, datatype, [max_integers, max_addresses, max_datatypes],
                integers, addresses, datatypes);
        #[RemotePoll]
        MPI_Get_count(status: In<MPI_Status>, datatype: MPI_Datatype, count: Out<Int>)
            => count.write(call,
                or_undefined(call.datatype(datatype)?.count_in(status.bytes(call)?)));
        #[RemotePoll]
        MPI_Get_elements(status: In<MPI_Status>, datatype: MPI_Datatype, count: Out<Int>)
            => count.write(call,
                or_undefined(call.datatype(datatype)?.elements_in(status.bytes(call)?)));
        MPI_Pack_size(incount: Int, datatype: MPI_Datatype, comm: MPI_Comm, size: Out<Int>)
            => size.write(call,
                or_undefined(length(incount)?.checked_mul(call.datatype(datatype)?.packed_size())));
        MPI_Pack(inbuf: In<Void>, incount: Int, datatype: MPI_Datatype, outbuf: Out<Void>,
            outsize: Int, position: InOut<Int>, comm: MPI_Comm)
            => datatypes::pack(call, inbuf.of(incount, datatype), outbuf, outsize, position);
        MPI_Unpack(inbuf: In<Void>, insize: Int, position: InOut<Int>, outbuf: Out<Void>,
            outcount: Int, datatype: MPI_Datatype, comm: MPI_Comm)
            => datatypes::unpack(call, inbuf, insize, position, outbuf.of(outcount, datatype));

        // Operations.
        MPI_Op_create(user_fn: Callback<MPI_User_function>, commute: Flag, op: Out<MPI_Op>)
            => call.give(op, Operation::User(user_fn));
        MPI_Op_free(op: InOut<MPI_Op>) => call.own(op.read(call)?).and_then(|_| call.free(op));
        MPI_Reduce_local(sendbuf: In<Void>, recvbuf: InOut<Void>, count: Int,
            datatype: MPI_Datatype, op: MPI_Op)
            => operations::reduce_local(call, sendbuf, recvbuf.of(count, datatype), op);

        // Windows.
        MPI_Win_shared_query(win: MPI_Win, rank: Int, size: Out<MPI_Aint>, disp_unit: Out<Int>,
            baseptr: Out<VoidPointer>)
            => windows::shared_query(call, win, rank, size, disp_unit, baseptr);
        MPI_Win_get_group(win: MPI_Win, group: Out<MPI_Group>)
            => groups::give(call, group, call.window(win)?.group().clone());
    }

    Communication {
        MPI_Finalize() => environment::finalize(call).await;

        // Communicators.
        MPI_Comm_dup(comm: MPI_Comm, newcomm: Out<MPI_Comm>)
            => communicators::dup(call, comm, MPI_INFO_NULL, newcomm).await;
        MPI_Comm_dup_with_info(comm: MPI_Comm, info: MPI_Info, newcomm: Out<MPI_Comm>)
            => communicators::dup(call, comm, info, newcomm).await;
        MPI_Comm_split(comm: MPI_Comm, color: Int, key: Int, newcomm: Out<MPI_Comm>)
            => communicators::split(call, comm, color, key, newcomm).await;
        MPI_Comm_split_type(comm: MPI_Comm, split_type: Int, key: Int, info: MPI_Info,
            newcomm: Out<MPI_Comm>)
            => communicators::split_type(call, comm, split_type, key, newcomm).await;
        MPI_Comm_create(comm: MPI_Comm, group: MPI_Group, newcomm: Out<MPI_Comm>)
            => communicators::create(call, comm, group, newcomm).await;
        MPI_Comm_create_group(comm: MPI_Comm, group: MPI_Group, tag: Int, newcomm: Out<MPI_Comm>)
            => communicators::create_group(call, comm, group, tag, newcomm).await;

        // Messages.
        MPI_Send(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm)
            => messages::send(call, SendMode::Standard, buf.of(count, datatype), (dest, tag),
                comm).await;
        MPI_Ssend(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm)
            => messages::send(call, SendMode::Synchronous, buf.of(count, datatype), (dest, tag),
                comm).await;
        MPI_Rsend(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm)
            => messages::send(call, SendMode::Ready, buf.of(count, datatype), (dest, tag),
                comm).await;
        MPI_Isend(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::isend(call, SendMode::Standard, buf.of(count, datatype), (dest, tag), comm,
                request).await;
        MPI_Issend(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::isend(call, SendMode::Synchronous, buf.of(count, datatype), (dest, tag),
                comm, request).await;
        MPI_Irsend(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::isend(call, SendMode::Ready, buf.of(count, datatype), (dest, tag), comm,
                request).await;
        MPI_Recv(buf: Out<Void>, count: Int, datatype: MPI_Datatype, source: Int, tag: Int,
            comm: MPI_Comm, status: Out<MPI_Status>)
            => messages::recv(call, buf.of(count, datatype), (source, tag), comm, status).await;
        MPI_Irecv(buf: Out<Void>, count: Int, datatype: MPI_Datatype, source: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => messages::irecv(call, buf.of(count, datatype), (source, tag), comm, request).await;
        MPI_Sendrecv(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype, dest: Int,
            sendtag: Int, recvbuf: Out<Void>, recvcount: Int, recvtype: MPI_Datatype, source: Int,
            recvtag: Int, comm: MPI_Comm, status: Out<MPI_Status>)
            => messages::sendrecv(call, sendbuf.of(sendcount, sendtype), (dest, sendtag),
                recvbuf.of(recvcount, recvtype), (source, recvtag), comm, status).await;
        MPI_Sendrecv_replace(buf: InOut<Void>, count: Int, datatype: MPI_Datatype, dest: Int,
            sendtag: Int, source: Int, recvtag: Int, comm: MPI_Comm, status: Out<MPI_Status>)
            => messages::sendrecv_replace(call, buf.of(count, datatype), (dest, sendtag),
                (source, recvtag), comm, status).await;
        MPI_Probe(source: Int, tag: Int, comm: MPI_Comm, status: Out<MPI_Status>)
            => messages::probe(call, (source, tag), comm, status).await;
        #[LocalPoll]
        MPI_Iprobe(source: Int, tag: Int, comm: MPI_Comm, flag: Out<Flag>, status: Out<MPI_Status>)
            => messages::iprobe(call, (source, tag), comm, flag, status).await;

        // Requests.
        #[RemotePoll]
        MPI_Wait(request: InOut<MPI_Request>, status: Out<MPI_Status>)
            => requests::one(call, Wait, request, status).await;
        #[LocalPoll]
        MPI_Test(request: InOut<MPI_Request>, flag: Out<Flag>, status: Out<MPI_Status>)
            => requests::one(call, Test(flag), request, status).await;
        #[RemotePoll]
        MPI_Waitall(count: Int, requests: InOut<MPI_Request>, statuses: Out<MPI_Status>)
            => requests::all(call, Wait, count, requests, statuses).await;
        #[LocalPoll]
        MPI_Testall(count: Int, requests: InOut<MPI_Request>, flag: Out<Flag>,
            statuses: Out<MPI_Status>)
            => requests::all(call, Test(flag), count, requests, statuses).await;
        MPI_Waitany(count: Int, requests: InOut<MPI_Request>, indx: Out<Int>,
            status: Out<MPI_Status>)
            => requests::any(call, Wait, count, requests, indx, status).await;
        #[LocalPoll]
        MPI_Testany(count: Int, requests: InOut<MPI_Request>, indx: Out<Int>, flag: Out<Flag>,
            status: Out<MPI_Status>)
            => requests::any(call, Test(flag), count, requests, indx, status).await;
        MPI_Waitsome(count: Int, requests: InOut<MPI_Request>, outcount: Out<Int>,
            indices: Out<Int>, statuses: Out<MPI_Status>)
            => requests::some(call, Wait, count, requests, outcount, indices, statuses).await;
        #[LocalPoll]
        MPI_Testsome(count: Int, requests: InOut<MPI_Request>, outcount: Out<Int>,
            indices: Out<Int>, statuses: Out<MPI_Status>)
            => requests::some(call, TestSome, count, requests, outcount, indices, statuses).await;
        #[LocalPoll]
        MPI_Request_get_status(request: MPI_Request, flag: Out<Flag>, status: Out<MPI_Status>)
            => requests::get_status(call, request, flag, status).await;
        MPI_Request_free(request: InOut<MPI_Request>) => requests::free(call, request);

        // Collectives.
        MPI_Barrier(comm: MPI_Comm) => call.mpi.barrier(&call.get(comm)?).await;
        MPI_Bcast(buffer: InOut<Void>, count: Int, datatype: MPI_Datatype, root: Int,
            comm: MPI_Comm)
            => collectives::bcast(call, buffer.of(count, datatype), root, comm)?.await;
        MPI_Gather(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcount: Int, recvtype: MPI_Datatype, root: Int, comm: MPI_Comm)
            => collectives::gather(call, sendbuf.of(sendcount, sendtype),
                recvbuf.of(recvcount, recvtype), root, comm)?.await;
        MPI_Gatherv(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcounts: In<Int>, rdispls: In<Int>, recvtype: MPI_Datatype, root: Int,
            comm: MPI_Comm)
            => collectives::gatherv(call, sendbuf.of(sendcount, sendtype),
                recvbuf.each(recvcounts, rdispls, recvtype), root, comm)?.await;
        MPI_Scatter(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcount: Int, recvtype: MPI_Datatype, root: Int, comm: MPI_Comm)
            => collectives::scatter(call, sendbuf.of(sendcount, sendtype),
                recvbuf.of(recvcount, recvtype), root, comm)?.await;
        MPI_Scatterv(sendbuf: In<Void>, sendcounts: In<Int>, sdispls: In<Int>,
            sendtype: MPI_Datatype, recvbuf: Out<Void>, recvcount: Int, recvtype: MPI_Datatype,
            root: Int, comm: MPI_Comm)
            => collectives::scatterv(call, sendbuf.each(sendcounts, sdispls, sendtype),
                recvbuf.of(recvcount, recvtype), root, comm)?.await;
        MPI_Allgather(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcount: Int, recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::allgather(call, sendbuf.of(sendcount, sendtype),
                recvbuf.of(recvcount, recvtype), comm)?.await;
        MPI_Allgatherv(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcounts: In<Int>, rdispls: In<Int>, recvtype: MPI_Datatype,
            comm: MPI_Comm)
            => collectives::allgatherv(call, sendbuf.of(sendcount, sendtype),
                recvbuf.each(recvcounts, rdispls, recvtype), comm)?.await;
        MPI_Alltoall(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcount: Int, recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::alltoall(call, sendbuf.of(sendcount, sendtype),
                recvbuf.of(recvcount, recvtype), comm)?.await;
        MPI_Alltoallv(sendbuf: In<Void>, sendcounts: In<Int>, sdispls: In<Int>,
            sendtype: MPI_Datatype, recvbuf: Out<Void>, recvcounts: In<Int>, rdispls: In<Int>,
            recvtype: MPI_Datatype, comm: MPI_Comm)
            => collectives::alltoallv(call, sendbuf.each(sendcounts, sdispls, sendtype),
                recvbuf.each(recvcounts, rdispls, recvtype), comm)?.await;
        MPI_Reduce(sendbuf: In<Void>, recvbuf: Out<Void>, count: Int, datatype: MPI_Datatype,
            op: MPI_Op, root: Int, comm: MPI_Comm)
            => collectives::reduce(call, sendbuf, recvbuf.of(count, datatype), op, root,
                comm)?.await;
        MPI_Allreduce(sendbuf: In<Void>, recvbuf: Out<Void>, count: Int, datatype: MPI_Datatype,
            op: MPI_Op, comm: MPI_Comm)
            => collectives::allreduce(call, sendbuf, recvbuf.of(count, datatype), op, comm)?.await;
        MPI_Scan(sendbuf: In<Void>, recvbuf: Out<Void>, count: Int, datatype: MPI_Datatype,
            op: MPI_Op, comm: MPI_Comm)
            => collectives::scan(call, sendbuf, recvbuf.of(count, datatype), op, comm)?.await;
        MPI_Exscan(sendbuf: In<Void>, recvbuf: Out<Void>, count: Int, datatype: MPI_Datatype,
            op: MPI_Op, comm: MPI_Comm)
            => collectives::exscan(call, sendbuf, recvbuf.of(count, datatype), op, comm)?.await;
        MPI_Reduce_scatter_block(sendbuf: In<Void>, recvbuf: Out<Void>, count: Int,
            datatype: MPI_Datatype, op: MPI_Op, comm: MPI_Comm)
            => collectives::reduce_scatter_block(call, sendbuf, recvbuf.of(count, datatype), op,
                comm)?.await;

        // Nonblocking collectives.
        MPI_Ibarrier(comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, call.mpi.barrier(&call.get(comm)?), request).await;
        MPI_Ibcast(buffer: InOut<Void>, count: Int, datatype: MPI_Datatype, root: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, collectives::bcast(call, buffer.of(count, datatype), root,
                comm)?, request).await;
        MPI_Igather(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcount: Int, recvtype: MPI_Datatype, root: Int, comm: MPI_Comm,
            request: Out<MPI_Request>)
            => requests::start(call, collectives::gather(call, sendbuf.of(sendcount, sendtype),
                recvbuf.of(recvcount, recvtype), root, comm)?, request).await;
        MPI_Igatherv(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcounts: In<Int>, rdispls: In<Int>, recvtype: MPI_Datatype, root: Int,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, collectives::gatherv(call, sendbuf.of(sendcount, sendtype),
                recvbuf.each(recvcounts, rdispls, recvtype), root, comm)?, request).await;
        MPI_Iscatter(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcount: Int, recvtype: MPI_Datatype, root: Int, comm: MPI_Comm,
            request: Out<MPI_Request>)
            => requests::start(call, collectives::scatter(call, sendbuf.of(sendcount, sendtype),
                recvbuf.of(recvcount, recvtype), root, comm)?, request).await;
        MPI_Iscatterv(sendbuf: In<Void>, sendcounts: In<Int>, sdispls: In<Int>,
            sendtype: MPI_Datatype, recvbuf: Out<Void>, recvcount: Int, recvtype: MPI_Datatype,
            root: Int, comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, collectives::scatterv(call,
                sendbuf.each(sendcounts, sdispls, sendtype), recvbuf.of(recvcount, recvtype), root,
                comm)?, request).await;
        MPI_Iallgather(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcount: Int, recvtype: MPI_Datatype, comm: MPI_Comm,
            request: Out<MPI_Request>)
            => requests::start(call, collectives::allgather(call, sendbuf.of(sendcount, sendtype),
                recvbuf.of(recvcount, recvtype), comm)?, request).await;
        MPI_Iallgatherv(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcounts: In<Int>, rdispls: In<Int>, recvtype: MPI_Datatype,
            comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, collectives::allgatherv(call, sendbuf.of(sendcount, sendtype),
                recvbuf.each(recvcounts, rdispls, recvtype), comm)?, request).await;
        MPI_Ialltoall(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype, recvbuf: Out<Void>,
            recvcount: Int, recvtype: MPI_Datatype, comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, collectives::alltoall(call, sendbuf.of(sendcount, sendtype),
                recvbuf.of(recvcount, recvtype), comm)?, request).await;
        MPI_Ialltoallv(sendbuf: In<Void>, sendcounts: In<Int>, sdispls: In<Int>,
            sendtype: MPI_Datatype, recvbuf: Out<Void>, recvcounts: In<Int>, rdispls: In<Int>,
            recvtype: MPI_Datatype, comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, collectives::alltoallv(call,
                sendbuf.each(sendcounts, sdispls, sendtype),
                recvbuf.each(recvcounts, rdispls, recvtype), comm)?, request).await;
        MPI_Ireduce(sendbuf: In<Void>, recvbuf: Out<Void>, count: Int, datatype: MPI_Datatype,
            op: MPI_Op, root: Int, comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, collectives::reduce(call, sendbuf, recvbuf.of(count, datatype),
                op, root, comm)?, request).await;
        MPI_Iallreduce(sendbuf: In<Void>, recvbuf: Out<Void>, count: Int, datatype: MPI_Datatype,
            op: MPI_Op, comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, collectives::allreduce(call, sendbuf,
                recvbuf.of(count, datatype), op, comm)?, request).await;
        MPI_Iscan(sendbuf: In<Void>, recvbuf: Out<Void>, count: Int, datatype: MPI_Datatype,
            op: MPI_Op, comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, collectives::scan(call, sendbuf, recvbuf.of(count, datatype),
                op, comm)?, request).await;
        MPI_Iexscan(sendbuf: In<Void>, recvbuf: Out<Void>, count: Int, datatype: MPI_Datatype,
            op: MPI_Op, comm: MPI_Comm, request: Out<MPI_Request>)
            => requests::start(call, collectives::exscan(call, sendbuf, recvbuf.of(count, datatype),
                op, comm)?, request).await;

        // Windows.
        MPI_Win_create(base: InOut<Void>, size: MPI_Aint, disp_unit: Int, info: MPI_Info,
            comm: MPI_Comm, win: Out<MPI_Win>)
            => windows::create(call, windows::region(base.address(), size, disp_unit)?, info, comm,
                win).await;
        MPI_Win_allocate(size: MPI_Aint, disp_unit: Int, info: MPI_Info, comm: MPI_Comm,
            baseptr: Out<VoidPointer>, win: Out<MPI_Win>)
            => windows::allocate(call, size, disp_unit, info, comm, baseptr, win).await;
        MPI_Win_allocate_shared(size: MPI_Aint, disp_unit: Int, info: MPI_Info, comm: MPI_Comm,
            baseptr: Out<VoidPointer>, win: Out<MPI_Win>)
            => windows::allocate_shared(call, size, disp_unit, info, comm, baseptr, win).await;
        MPI_Win_create_dynamic(info: MPI_Info, comm: MPI_Comm, win: Out<MPI_Win>)
            => windows::create_dynamic(call, info, comm, win).await;
        MPI_Win_attach(win: MPI_Win, base: InOut<Void>, size: MPI_Aint)
            => call.mpi.win_attach(&windows::span(base.address(), size)?, &call.window(win)?).await;
        MPI_Win_detach(win: MPI_Win, base: In<Void>)
            => call.mpi.win_detach(base.address(), &call.window(win)?).await;
        MPI_Win_free(win: InOut<MPI_Win>) => windows::free(call, win).await;

        // Synchronisation.
        MPI_Win_fence(assertions: Int, win: MPI_Win)
            => call.mpi.win_fence(&modes(assertions)?, &call.window(win)?).await;
        MPI_Win_post(group: MPI_Group, assertions: Int, win: MPI_Win)
            => call.mpi.win_post(&call.get(group)?, &modes(assertions)?, &call.window(win)?).await;
        MPI_Win_start(group: MPI_Group, assertions: Int, win: MPI_Win)
            => call.mpi.win_start(&call.get(group)?, &modes(assertions)?, &call.window(win)?).await;
        MPI_Win_complete(win: MPI_Win) => call.mpi.win_complete(&call.window(win)?).await;
        MPI_Win_wait(win: MPI_Win) => call.mpi.win_wait(&call.window(win)?).await;
        #[LocalPoll]
        MPI_Win_test(win: MPI_Win, flag: Out<Flag>)
            => flag.write(call, call.mpi.win_test(&call.window(win)?).await?);
        #[RemotePoll]
        MPI_Win_lock(lock_type: Int, rank: Int, assertions: Int, win: MPI_Win)
            => synchronisation::lock(call, lock_type, rank, assertions, win).await;
        #[RemotePoll]
        MPI_Win_unlock(rank: Int, win: MPI_Win) => synchronisation::unlock(call, rank, win).await;
        #[RemotePoll]
        MPI_Win_lock_all(assertions: Int, win: MPI_Win)
            => call.mpi.win_lock_all(&modes(assertions)?, &call.window(win)?).await;
        #[RemotePoll]
        MPI_Win_unlock_all(win: MPI_Win) => call.mpi.win_unlock_all(&call.window(win)?).await;
        #[LocalPoll]
        MPI_Win_flush(rank: Int, win: MPI_Win)
            => synchronisation::flush(call, Flush::Remote, rank, win).await;
        #[LocalPoll]
        MPI_Win_flush_local(rank: Int, win: MPI_Win)
            => synchronisation::flush(call, Flush::Local, rank, win).await;
        #[LocalPoll]
        MPI_Win_flush_all(win: MPI_Win)
            => call.mpi.win_flush(Flush::Remote, None, &call.window(win)?).await;
        #[LocalPoll]
        MPI_Win_flush_local_all(win: MPI_Win)
            => call.mpi.win_flush(Flush::Local, None, &call.window(win)?).await;
        #[LocalPoll]
        MPI_Win_sync(win: MPI_Win) => call.mpi.win_sync(&call.window(win)?).await;

        // One-sided communication.
        MPI_Put(origin_addr: In<Void>, origin_count: Int, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Int,
            target_datatype: MPI_Datatype, win: MPI_Win)
            => rma::access(call, rma::put(call, origin_addr.of(origin_count, origin_datatype))?,
                (target_rank, target_disp, target_count, target_datatype), win).await;
        #[RemotePoll]
        MPI_Get(origin_addr: Out<Void>, origin_count: Int, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Int,
            target_datatype: MPI_Datatype, win: MPI_Win)
            => rma::access(call, rma::get(call, origin_addr.of(origin_count, origin_datatype))?,
                (target_rank, target_disp, target_count, target_datatype), win).await;
        MPI_Accumulate(origin_addr: In<Void>, origin_count: Int, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Int,
            target_datatype: MPI_Datatype, op: MPI_Op, win: MPI_Win)
            => rma::access(call, rma::accumulate(call,
                origin_addr.of(origin_count, origin_datatype), op)?,
                (target_rank, target_disp, target_count, target_datatype), win).await;
        #[RemotePoll]
        MPI_Get_accumulate(origin_addr: In<Void>, origin_count: Int, origin_datatype: MPI_Datatype,
            result_addr: Out<Void>, result_count: Int, result_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Int,
            target_datatype: MPI_Datatype, op: MPI_Op, win: MPI_Win)
            => rma::access(call, rma::get_accumulate(call,
                origin_addr.of(origin_count, origin_datatype),
                result_addr.of(result_count, result_datatype), op)?,
                (target_rank, target_disp, target_count, target_datatype), win).await;
        MPI_Rput(origin_addr: In<Void>, origin_count: Int, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Int,
            target_datatype: MPI_Datatype, win: MPI_Win, request: Out<MPI_Request>)
            => rma::request(call, rma::put(call, origin_addr.of(origin_count, origin_datatype))?,
                (target_rank, target_disp, target_count, target_datatype), win, request).await;
        #[RemotePoll]
        MPI_Rget(origin_addr: Out<Void>, origin_count: Int, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Int,
            target_datatype: MPI_Datatype, win: MPI_Win, request: Out<MPI_Request>)
            => rma::request(call, rma::get(call, origin_addr.of(origin_count, origin_datatype))?,
                (target_rank, target_disp, target_count, target_datatype), win, request).await;
        MPI_Raccumulate(origin_addr: In<Void>, origin_count: Int, origin_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Int,
            target_datatype: MPI_Datatype, op: MPI_Op, win: MPI_Win, request: Out<MPI_Request>)
            => rma::request(call, rma::accumulate(call,
                origin_addr.of(origin_count, origin_datatype), op)?,
                (target_rank, target_disp, target_count, target_datatype), win, request).await;
        #[RemotePoll]
        MPI_Rget_accumulate(origin_addr: In<Void>, origin_count: Int, origin_datatype: MPI_Datatype,
            result_addr: Out<Void>, result_count: Int, result_datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, target_count: Int,
            target_datatype: MPI_Datatype, op: MPI_Op, win: MPI_Win, request: Out<MPI_Request>)
            => rma::request(call, rma::get_accumulate(call,
                origin_addr.of(origin_count, origin_datatype),
                result_addr.of(result_count, result_datatype), op)?,
                (target_rank, target_disp, target_count, target_datatype), win, request).await;
        #[RemotePoll]
        MPI_Fetch_and_op(origin_addr: In<Void>, result_addr: Out<Void>, datatype: MPI_Datatype,
            target_rank: Int, target_disp: MPI_Aint, op: MPI_Op, win: MPI_Win)
            => rma::access(call, rma::fetch_and_op(call, origin_addr, result_addr, datatype, op)?,
                (target_rank, target_disp, 1, datatype), win).await;
        #[RemotePoll]
        MPI_Compare_and_swap(origin_addr: In<Void>, compare_addr: In<Void>, result_addr: Out<Void>,
            datatype: MPI_Datatype, target_rank: Int, target_disp: MPI_Aint, win: MPI_Win)
            => rma::access(call, rma::compare_and_swap(call, origin_addr, compare_addr, result_addr,
                datatype)?, (target_rank, target_disp, 1, datatype), win).await;
    }

    // A call of any of these stops the run. They are here so that a test harness links.
    ; Unimplemented {
        MPI_Bsend(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm);
        MPI_Ibsend(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Send_init(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Ssend_init(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Bsend_init(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Rsend_init(buf: In<Void>, count: Int, datatype: MPI_Datatype, dest: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Recv_init(buf: Out<Void>, count: Int, datatype: MPI_Datatype, source: Int, tag: Int,
            comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Start(request: InOut<MPI_Request>);
        MPI_Cancel(request: InOut<MPI_Request>);
        MPI_Startall(count: Int, requests: InOut<MPI_Request>);
        MPI_Test_cancelled(status: In<MPI_Status>, flag: Out<Flag>);
        MPI_Buffer_attach(buffer: InOut<Void>, size: Int);
        MPI_Buffer_detach(buffer_addr: Out<VoidPointer>, size: Out<Int>);
        MPI_Mprobe(source: Int, tag: Int, comm: MPI_Comm, message: Out<MPI_Message>,
            status: Out<MPI_Status>);
        MPI_Improbe(source: Int, tag: Int, comm: MPI_Comm, flag: Out<Flag>,
            message: Out<MPI_Message>, status: Out<MPI_Status>);
        MPI_Mrecv(buf: Out<Void>, count: Int, datatype: MPI_Datatype, message: InOut<MPI_Message>,
            status: Out<MPI_Status>);
        MPI_Imrecv(buf: Out<Void>, count: Int, datatype: MPI_Datatype, message: InOut<MPI_Message>,
            request: Out<MPI_Request>);
        MPI_Grequest_start(query_fn: Callback<MPI_Grequest_query_function>,
            free_fn: Callback<MPI_Grequest_free_function>,
            cancel_fn: Callback<MPI_Grequest_cancel_function>, extra_state: VoidPointer,
            request: Out<MPI_Request>);
        MPI_Grequest_complete(request: MPI_Request);
        MPI_Status_set_elements(status: InOut<MPI_Status>, datatype: MPI_Datatype, count: Int);
        MPI_Status_set_cancelled(status: InOut<MPI_Status>, flag: Flag);
        MPI_Get_elements_x(status: In<MPI_Status>, datatype: MPI_Datatype, count: Out<MPI_Count>);
        MPI_Alltoallw(sendbuf: In<Void>, sendcounts: In<Int>, sdispls: In<Int>,
            sendtypes: In<MPI_Datatype>, recvbuf: Out<Void>, recvcounts: In<Int>, rdispls: In<Int>,
            recvtypes: In<MPI_Datatype>, comm: MPI_Comm);
        MPI_Reduce_scatter(sendbuf: In<Void>, recvbuf: Out<Void>, recvcounts: In<Int>,
            datatype: MPI_Datatype, op: MPI_Op, comm: MPI_Comm);
        MPI_Op_commutative(op: MPI_Op, commute: Out<Flag>);
        MPI_Ineighbor_allgather(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcount: Int, recvtype: MPI_Datatype, comm: MPI_Comm,
            request: Out<MPI_Request>);
        MPI_Ineighbor_alltoall(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcount: Int, recvtype: MPI_Datatype, comm: MPI_Comm,
            request: Out<MPI_Request>);
        MPI_Ineighbor_allgatherv(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcounts: In<Int>, rdispls: In<Int>, recvtype: MPI_Datatype,
            comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Ineighbor_alltoallv(sendbuf: In<Void>, sendcounts: In<Int>, sdispls: In<Int>,
            sendtype: MPI_Datatype, recvbuf: Out<Void>, recvcounts: In<Int>, rdispls: In<Int>,
            recvtype: MPI_Datatype, comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Ialltoallw(sendbuf: In<Void>, sendcounts: In<Int>, sdispls: In<Int>,
            sendtypes: In<MPI_Datatype>, recvbuf: Out<Void>, recvcounts: In<Int>, rdispls: In<Int>,
            recvtypes: In<MPI_Datatype>, comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Ireduce_scatter_block(sendbuf: In<Void>, recvbuf: Out<Void>, count: Int,
            datatype: MPI_Datatype, op: MPI_Op, comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Ireduce_scatter(sendbuf: In<Void>, recvbuf: Out<Void>, recvcounts: In<Int>,
            datatype: MPI_Datatype, op: MPI_Op, comm: MPI_Comm, request: Out<MPI_Request>);
        MPI_Neighbor_allgather(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcount: Int, recvtype: MPI_Datatype, comm: MPI_Comm);
        MPI_Neighbor_alltoall(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcount: Int, recvtype: MPI_Datatype, comm: MPI_Comm);
        MPI_Neighbor_allgatherv(sendbuf: In<Void>, sendcount: Int, sendtype: MPI_Datatype,
            recvbuf: Out<Void>, recvcounts: In<Int>, rdispls: In<Int>, recvtype: MPI_Datatype,
            comm: MPI_Comm);
        MPI_Neighbor_alltoallv(sendbuf: In<Void>, sendcounts: In<Int>, sdispls: In<Int>,
            sendtype: MPI_Datatype, recvbuf: Out<Void>, recvcounts: In<Int>, rdispls: In<Int>,
            recvtype: MPI_Datatype, comm: MPI_Comm);
        MPI_Comm_idup(comm: MPI_Comm, newcomm: Out<MPI_Comm>, request: Out<MPI_Request>);
        MPI_Intercomm_create(local_comm: MPI_Comm, local_leader: Int, peer_comm: MPI_Comm,
            remote_leader: Int, tag: Int, newcomm: Out<MPI_Comm>);
        MPI_Intercomm_merge(comm: MPI_Comm, high: Int, newcomm: Out<MPI_Comm>);
        MPI_Comm_remote_size(comm: MPI_Comm, size: Out<Int>);
        MPI_Comm_remote_group(comm: MPI_Comm, group: Out<MPI_Group>);
        MPI_Comm_spawn(command: In<Char>, argv: Strings, maxprocs: Int, info: MPI_Info, root: Int,
            comm: MPI_Comm, newcomm: Out<MPI_Comm>, errcodes: Out<Int>);
        MPI_Comm_spawn_multiple(count: Int, commands: Strings, argvs: StringLists,
            maxprocs: In<Int>, infos: In<MPI_Info>, root: Int, comm: MPI_Comm,
            newcomm: Out<MPI_Comm>, errcodes: Out<Int>);
        MPI_Comm_accept(port_name: In<Char>, info: MPI_Info, root: Int, comm: MPI_Comm,
            newcomm: Out<MPI_Comm>);
        MPI_Comm_connect(port_name: In<Char>, info: MPI_Info, root: Int, comm: MPI_Comm,
            newcomm: Out<MPI_Comm>);
        MPI_Comm_disconnect(comm: InOut<MPI_Comm>);
        MPI_Comm_join(fd: Int, newcomm: Out<MPI_Comm>);
        MPI_Open_port(info: MPI_Info, port_name: Out<Char>);
        MPI_Close_port(port_name: In<Char>);
        MPI_Publish_name(service_name: In<Char>, info: MPI_Info, port_name: In<Char>);
        MPI_Unpublish_name(service_name: In<Char>, info: MPI_Info, port_name: In<Char>);
        MPI_Lookup_name(service_name: In<Char>, info: MPI_Info, port_name: Out<Char>);
        MPI_Dims_create(nnodes: Int, ndims: Int, dims: InOut<Int>);
        MPI_Cart_create(comm: MPI_Comm, ndims: Int, dims: In<Int>, periods: In<Int>, reorder: Int,
            newcomm: Out<MPI_Comm>);
        MPI_Cart_coords(comm: MPI_Comm, rank: Int, maxdims: Int, coords: Out<Int>);
        MPI_Cart_rank(comm: MPI_Comm, coords: In<Int>, rank: Out<Int>);
        MPI_Cart_shift(comm: MPI_Comm, direction: Int, disp: Int, rank_source: Out<Int>,
            rank_dest: Out<Int>);
        MPI_Cart_get(comm: MPI_Comm, maxdims: Int, dims: Out<Int>, periods: Out<Int>,
            coords: Out<Int>);
        MPI_Cart_sub(comm: MPI_Comm, remain_dims: In<Int>, newcomm: Out<MPI_Comm>);
        MPI_Cart_map(comm: MPI_Comm, ndims: Int, dims: In<Int>, periods: In<Int>,
            newrank: Out<Int>);
        MPI_Cartdim_get(comm: MPI_Comm, ndims: Out<Int>);
        MPI_Graph_create(comm: MPI_Comm, nnodes: Int, indx: In<Int>, edges: In<Int>, reorder: Int,
            newcomm: Out<MPI_Comm>);
        MPI_Graph_get(comm: MPI_Comm, maxindex: Int, maxedges: Int, indx: Out<Int>,
            edges: Out<Int>);
        MPI_Graph_map(comm: MPI_Comm, nnodes: Int, indx: In<Int>, edges: In<Int>,
            newrank: Out<Int>);
        MPI_Graph_neighbors(comm: MPI_Comm, rank: Int, maxneighbors: Int, neighbors: Out<Int>);
        MPI_Graph_neighbors_count(comm: MPI_Comm, rank: Int, nneighbors: Out<Int>);
        MPI_Graphdims_get(comm: MPI_Comm, nnodes: Out<Int>, nedges: Out<Int>);
        MPI_Dist_graph_create(comm: MPI_Comm, n: Int, sources: In<Int>, degrees: In<Int>,
            destinations: In<Int>, weights: In<Int>, info: MPI_Info, reorder: Int,
            newcomm: Out<MPI_Comm>);
        MPI_Dist_graph_create_adjacent(comm: MPI_Comm, indegree: Int, sources: In<Int>,
            sourceweights: In<Int>, outdegree: Int, destinations: In<Int>, destweights: In<Int>,
            info: MPI_Info, reorder: Int, newcomm: Out<MPI_Comm>);
        MPI_Dist_graph_neighbors(comm: MPI_Comm, maxindegree: Int, sources: Out<Int>,
            sourceweights: Out<Int>, maxoutdegree: Int, destinations: Out<Int>,
            destweights: Out<Int>);
        MPI_Dist_graph_neighbors_count(comm: MPI_Comm, indegree: Out<Int>, outdegree: Out<Int>,
            weighted: Out<Int>);
        MPI_Type_create_darray(size: Int, rank: Int, ndims: Int, gsizes: In<Int>, distribs: In<Int>,
            dargs: In<Int>, psizes: In<Int>, order: Int, oldtype: MPI_Datatype,
            newtype: Out<MPI_Datatype>);
        MPI_Type_match_size(typeclass: Int, size: Int, newtype: Out<MPI_Datatype>);
        MPI_Type_create_f90_integer(range: Int, newtype: Out<MPI_Datatype>);
        MPI_Type_create_f90_real(precision: Int, range: Int, newtype: Out<MPI_Datatype>);
        MPI_Type_create_f90_complex(precision: Int, range: Int, newtype: Out<MPI_Datatype>);
        MPI_Keyval_create(copy_fn: Callback<MPI_Copy_function>,
            delete_fn: Callback<MPI_Delete_function>, keyval: Out<Keyval>,
            extra_state: VoidPointer);
        MPI_Keyval_free(keyval: InOut<Keyval>);
        MPI_Attr_put(comm: MPI_Comm, keyval: Keyval, attribute_val: VoidPointer);
        MPI_Attr_delete(comm: MPI_Comm, keyval: Keyval);
        MPI_File_open(comm: MPI_Comm, filename: In<Char>, amode: Int, info: MPI_Info,
            fh: Out<MPI_File>);
        MPI_File_close(fh: InOut<MPI_File>);
        MPI_File_delete(filename: In<Char>, info: MPI_Info);
        MPI_File_sync(fh: MPI_File);
        MPI_File_set_errhandler(fh: MPI_File, errhandler: MPI_Errhandler);
        MPI_File_set_view(fh: MPI_File, disp: MPI_Offset, etype: MPI_Datatype,
            filetype: MPI_Datatype, datarep: In<Char>, info: MPI_Info);
        MPI_File_set_size(fh: MPI_File, size: MPI_Offset);
        MPI_File_get_size(fh: MPI_File, size: Out<MPI_Offset>);
        MPI_File_seek(fh: MPI_File, offset: MPI_Offset, whence: Int);
        MPI_File_read(fh: MPI_File, buf: Out<Void>, count: Int, datatype: MPI_Datatype,
            status: Out<MPI_Status>);
        MPI_File_read_all(fh: MPI_File, buf: Out<Void>, count: Int, datatype: MPI_Datatype,
            status: Out<MPI_Status>);
        MPI_File_write(fh: MPI_File, buf: In<Void>, count: Int, datatype: MPI_Datatype,
            status: Out<MPI_Status>);
        MPI_File_write_all(fh: MPI_File, buf: In<Void>, count: Int, datatype: MPI_Datatype,
            status: Out<MPI_Status>);
        MPI_File_read_at(fh: MPI_File, offset: MPI_Offset, buf: Out<Void>, count: Int,
            datatype: MPI_Datatype, status: Out<MPI_Status>);
        MPI_File_read_at_all(fh: MPI_File, offset: MPI_Offset, buf: Out<Void>, count: Int,
            datatype: MPI_Datatype, status: Out<MPI_Status>);
        MPI_File_write_at(fh: MPI_File, offset: MPI_Offset, buf: In<Void>, count: Int,
            datatype: MPI_Datatype, status: Out<MPI_Status>);
        MPI_File_write_at_all(fh: MPI_File, offset: MPI_Offset, buf: In<Void>, count: Int,
            datatype: MPI_Datatype, status: Out<MPI_Status>);
    }
}
