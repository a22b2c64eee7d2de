//! Starting and ending, sessions, errors and info objects.

use rankle_sim_core::Time;

use super::*;
use crate::job::Stage;
use crate::mpi::bindings::info::Info;

functions! {
    |call|

    AnyTime {
        MPI_Init(argc: ArgumentCount, argv: ArgumentVector)
            => environment::init(call, MPI_THREAD_SINGLE).await;
        MPI_Init_thread(argc: ArgumentCount, argv: ArgumentVector, required: Int,
            provided: Out<Int>)
            => environment::init_thread(call, required, provided).await;
        MPI_Initialized(flag: Out<Flag>) => flag.write(call, call.stage() >= Stage::Initialized);
        MPI_Finalized(flag: Out<Flag>) => flag.write(call, call.stage() == Stage::Finalized);
        MPI_Is_thread_main(flag: Out<Flag>) => flag.write(call, threads::is_main(call));
        MPI_Query_thread(provided: Out<Int>) => provided.write(call, call.objects.threads.level());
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
            => baseptr.write(call, environment::alloc_mem(call, natural(size, ErrorClass::Size,
                "size")?)?);
        MPI_Free_mem(base: InOut<Void>) => environment::free_mem(call, base);
        #[RemotePoll]
        MPI_Get_address(location: In<Void>, address: Out<MPI_Aint>)
            => address.write(call, location.word());
        MPI_Address(location: In<Void>, address: Out<MPI_Aint>)
            => address.write(call, location.word());
        MPI_Aint_add(base: MPI_Aint, disp: MPI_Aint) -> MPI_Aint
            => Done::Ok(base.wrapping_add(disp));
        MPI_Aint_diff(addr1: MPI_Aint, addr2: MPI_Aint) -> MPI_Aint
            => Done::Ok(addr1.wrapping_sub(addr2));
        MPI_Pcontrol(level: LevelAndRest) => Done::Ok(());
        MPI_Get_hw_resource_info(hw_info: Out<MPI_Info>) => call.give(hw_info, Info::default());

        // Sessions.
        MPI_Session_init(info: MPI_Info, errhandler: MPI_Errhandler, session: Out<MPI_Session>)
            => sessions::init(call, info, errhandler, session).await;
        #[Invalidates]
        MPI_Session_finalize(session: InOut<MPI_Session>)
            => sessions::finalize(call, session).await;
        MPI_Session_get_info(session: MPI_Session, info_used: Out<MPI_Info>)
            => call.give(info_used, info::hints_in_use(call, session, &info::SESSION_HINTS)?);
        MPI_Session_get_num_psets(session: MPI_Session, info: MPI_Info, npset_names: Out<Int>)
            => npset_names.write(call, sessions::count_sets(call, session)?);
        MPI_Session_get_nth_pset(session: MPI_Session, info: MPI_Info, n: Int, pset_len: InOut<Int>,
            pset_name: Out<Char>)
            => sessions::name_set(call, session, n, pset_len, pset_name);
        MPI_Session_get_pset_info(session: MPI_Session, pset_name: In<Char>, info: Out<MPI_Info>)
            => call.give(info, sessions::set_info(call, session, pset_name)?);
        MPI_Group_from_session_pset(session: MPI_Session, pset_name: In<Char>,
            newgroup: Out<MPI_Group>)
            => groups::give(call, newgroup, sessions::set_named(call, session, pset_name)?);

        // Errors.
        MPI_Error_class(errorcode: Int, errorclass: Out<Int>)
            => errorclass.write(call, errors::class(call, errorcode)?);
        MPI_Error_string(errorcode: Int, string: Out<Char>, resultlen: Out<Int>)
            => errors::string(call, errorcode, string, resultlen);
        MPI_Add_error_class(errorclass: Out<Int>)
            => errorclass.write(call, errors::add_code(call, None));
        MPI_Add_error_code(errorclass: Int, errorcode: Out<Int>)
            => errorcode.write(call, errors::add_code(call, Some(errors::class(call,
                errorclass)?)));
        MPI_Add_error_string(errorcode: Int, string: In<Char>)
            => errors::add_string(call, errorcode, string);
        MPI_Remove_error_class(errorclass: Int) => errors::remove_code(call, errorclass);
        MPI_Remove_error_code(errorcode: Int) => errors::remove_code(call, errorcode);
        MPI_Remove_error_string(errorcode: Int) => errors::remove_string(call, errorcode);
        MPI_Comm_create_errhandler(function: Callback<MPI_Comm_errhandler_function>,
            errhandler: Out<MPI_Errhandler>)
            => errors::create_handler::<MPI_Comm>(call, function.word(), errhandler);
        MPI_Comm_set_errhandler(comm: MPI_Comm, errhandler: MPI_Errhandler)
            => errors::set_handler(call, comm, errhandler);
        MPI_Comm_get_errhandler(comm: MPI_Comm, errhandler: Out<MPI_Errhandler>)
            => errhandler.write(call, errors::handler(call, comm)?);
        MPI_Comm_call_errhandler(comm: MPI_Comm, errorcode: Int)
            => errors::call_handler(call, comm, errorcode).await;
        MPI_Win_create_errhandler(function: Callback<MPI_Win_errhandler_function>,
            errhandler: Out<MPI_Errhandler>)
            => errors::create_handler::<MPI_Win>(call, function.word(), errhandler);
        MPI_Win_set_errhandler(win: MPI_Win, errhandler: MPI_Errhandler)
            => errors::set_handler(call, win, errhandler);
        MPI_Win_get_errhandler(win: MPI_Win, errhandler: Out<MPI_Errhandler>)
            => errhandler.write(call, errors::handler(call, win)?);
        MPI_Win_call_errhandler(win: MPI_Win, errorcode: Int)
            => errors::call_handler(call, win, errorcode).await;
        MPI_File_create_errhandler(function: Callback<MPI_File_errhandler_function>,
            errhandler: Out<MPI_Errhandler>)
            => errors::create_handler::<MPI_File>(call, function.word(), errhandler);
        MPI_File_set_errhandler(fh: MPI_File, errhandler: MPI_Errhandler)
            => errors::set_handler(call, fh, errhandler);
        MPI_File_get_errhandler(fh: MPI_File, errhandler: Out<MPI_Errhandler>)
            => errhandler.write(call, errors::handler(call, fh)?);
        MPI_File_call_errhandler(fh: MPI_File, errorcode: Int)
            => errors::call_handler(call, fh, errorcode).await;
        MPI_Session_create_errhandler(function: Callback<MPI_Session_errhandler_function>,
            errhandler: Out<MPI_Errhandler>)
            => errors::create_handler::<MPI_Session>(call, function.word(), errhandler);
        MPI_Session_set_errhandler(session: MPI_Session, errhandler: MPI_Errhandler)
            => errors::set_handler(call, session, errhandler);
        MPI_Session_get_errhandler(session: MPI_Session, errhandler: Out<MPI_Errhandler>)
            => errhandler.write(call, errors::handler(call, session)?);
        MPI_Session_call_errhandler(session: MPI_Session, errorcode: Int)
            => errors::call_handler(call, session, errorcode).await;
        MPI_Errhandler_create(function: Callback<MPI_Comm_errhandler_function>,
            errhandler: Out<MPI_Errhandler>)
            => errors::create_handler::<MPI_Comm>(call, function.word(), errhandler);
        MPI_Errhandler_set(comm: MPI_Comm, errhandler: MPI_Errhandler)
            => errors::set_handler(call, comm, errhandler);
        MPI_Errhandler_get(comm: MPI_Comm, errhandler: Out<MPI_Errhandler>)
            => errhandler.write(call, errors::handler(call, comm)?);
        MPI_Errhandler_free(errhandler: InOut<MPI_Errhandler>)
            => errors::free_handler(call, errhandler);

        // Info.
        MPI_Info_create(info: Out<MPI_Info>) => call.give(info, Info::default());
        MPI_Info_create_env(argc: GivenCount, argv: GivenVector, info: Out<MPI_Info>)
            => call.give(info, call.get(MPI_INFO_ENV)?);
        MPI_Info_free(info: InOut<MPI_Info>) => call.free(info);
        MPI_Info_dup(info: MPI_Info, newinfo: Out<MPI_Info>) => call.give(newinfo, call.get(info)?);
        MPI_Info_set(info: MPI_Info, key: In<Char>, value: In<Char>)
            => info::set(call, info, key, value);
        MPI_Info_delete(info: MPI_Info, key: In<Char>) => info::delete(call, info, key);
        MPI_Info_get(info: MPI_Info, key: In<Char>, valuelen: Int, value: Out<Char>,
            flag: Out<Flag>)
            => info::get(call, info, key, valuelen, value, flag);
        MPI_Info_get_string(info: MPI_Info, key: In<Char>, buflen: InOut<Int>, value: Out<Char>,
            flag: Out<Flag>)
            => info::get_string(call, info, key, buflen, value, flag);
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

    Communication {
        #[Invalidates]
        MPI_Finalize() => environment::finalize(call).await;
    }
}
