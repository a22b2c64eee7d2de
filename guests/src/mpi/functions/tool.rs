//! The tools interface, which has no variables, categories or events.

use super::*;

functions! {
    |call|

    AnyTime {
        MPI_T_init_thread(required: Int, provided: Out<Int>)
            => tools::init(call, required, provided);
        MPI_T_finalize() -> Code => tools::finalize(call);
        MPI_T_cvar_get_num(num: Out<Int>) -> Code => tools::answer_zero(call, num);
        MPI_T_pvar_get_num(num: Out<Int>) -> Code => tools::answer_zero(call, num);
        MPI_T_category_get_num(num: Out<Int>) -> Code => tools::answer_zero(call, num);
        MPI_T_event_get_num(num: Out<Int>) -> Code => tools::answer_zero(call, num);
        MPI_T_source_get_num(num: Out<Int>) -> Code => tools::answer_zero(call, num);
        MPI_T_category_changed(update_number: Out<Int>) -> Code
            => tools::answer_zero(call, update_number);
        MPI_T_cvar_get_index(name: In<Char>, indx: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_NAME);
        MPI_T_pvar_get_index(name: In<Char>, var_class: Int, indx: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_NAME);
        MPI_T_category_get_index(name: In<Char>, indx: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_NAME);
        MPI_T_cvar_get_info(indx: Int, name: Out<Char>, name_len: InOut<Int>, verbosity: Out<Int>,
            datatype: Out<MPI_Datatype>, enumtype: Out<MPI_T_enum>, desc: Out<Char>,
            desc_len: InOut<Int>, bind: Out<Int>, scope: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_INDEX);
        MPI_T_pvar_get_info(indx: Int, name: Out<Char>, name_len: InOut<Int>, verbosity: Out<Int>,
            var_class: Out<Int>, datatype: Out<MPI_Datatype>, enumtype: Out<MPI_T_enum>,
            desc: Out<Char>, desc_len: InOut<Int>, bind: Out<Int>, readonly: Out<Int>,
            continuous: Out<Int>, atomic: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_INDEX);
        MPI_T_category_get_info(indx: Int, name: Out<Char>, name_len: InOut<Int>, desc: Out<Char>,
            desc_len: InOut<Int>, num_cvars: Out<Int>, num_pvars: Out<Int>,
            num_categories: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_INDEX);
        MPI_T_category_get_cvars(indx: Int, len: Int, indices: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_INDEX);
        MPI_T_category_get_pvars(indx: Int, len: Int, indices: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_INDEX);
        MPI_T_category_get_categories(indx: Int, len: Int, indices: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_INDEX);
        MPI_T_enum_get_info(enumtype: VoidPointer, num: Out<Int>, name: Out<Char>,
            name_len: InOut<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_HANDLE);
        MPI_T_enum_get_item(enumtype: VoidPointer, indx: Int, value: Out<Int>, name: Out<Char>,
            name_len: InOut<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_HANDLE);
        MPI_T_cvar_handle_alloc(indx: Int, obj_handle: VoidPointer, handle: Out<MPI_T_cvar_handle>,
            count: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_INDEX);
        MPI_T_cvar_handle_free(handle: InOut<MPI_T_cvar_handle>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_HANDLE);
        MPI_T_cvar_read(handle: VoidPointer, buf: Out<Void>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_HANDLE);
        MPI_T_cvar_write(handle: VoidPointer, buf: In<Void>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_HANDLE);
        MPI_T_pvar_session_create(session: Out<MPI_T_pvar_session>) -> Code
            => tools::set_session(call, session.offset(0), true);
        MPI_T_pvar_session_free(session: Out<MPI_T_pvar_session>) -> Code
            => tools::set_session(call, session.offset(0), false);
        MPI_T_pvar_handle_alloc(session: VoidPointer, indx: Int, obj_handle: VoidPointer,
            handle: Out<MPI_T_pvar_handle>, count: Out<Int>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_INDEX);
        MPI_T_pvar_handle_free(session: VoidPointer, handle: InOut<MPI_T_pvar_handle>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_HANDLE);
        MPI_T_pvar_start(session: VoidPointer, handle: VoidPointer) -> Code
            => tools::act_on(call, handle);
        MPI_T_pvar_stop(session: VoidPointer, handle: VoidPointer) -> Code
            => tools::act_on(call, handle);
        MPI_T_pvar_reset(session: VoidPointer, handle: VoidPointer) -> Code
            => tools::act_on(call, handle);
        MPI_T_pvar_read(session: VoidPointer, handle: VoidPointer, buf: Out<Void>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_HANDLE);
        MPI_T_pvar_readreset(session: VoidPointer, handle: VoidPointer, buf: Out<Void>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_HANDLE);
        MPI_T_pvar_write(session: VoidPointer, handle: VoidPointer, buf: In<Void>) -> Code
            => tools::refuse(call, MPI_T_ERR_INVALID_HANDLE);
    }
}
