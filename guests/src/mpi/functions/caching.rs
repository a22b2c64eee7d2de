//! Names, keyvals and attributes.

use super::*;

functions! {
    |call|

    Local {
        MPI_Comm_set_name(comm: MPI_Comm, name: In<Char>) => attributes::set_name(call, comm, name);
        MPI_Comm_get_name(comm: MPI_Comm, name: Out<Char>, resultlen: Out<Int>)
            => attributes::get_name(call, comm, name, resultlen);
        MPI_Comm_create_keyval(copy_fn: Callback<MPI_Comm_copy_attr_function>,
            delete_fn: Callback<MPI_Comm_delete_attr_function>, keyval: Out<Keyval>,
            extra_state: VoidPointer)
            => attributes::create_keyval::<MPI_Comm>(call, [copy_fn.word(), delete_fn.word()],
                keyval, extra_state);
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
            => attributes::create_keyval::<MPI_Win>(call, [copy_fn.word(), delete_fn.word()],
                keyval, extra_state);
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
            => attributes::create_keyval::<MPI_Datatype>(call, [copy_fn.word(), delete_fn.word()],
                keyval, extra_state);
        MPI_Type_free_keyval(keyval: InOut<Keyval>)
            => attributes::free_keyval::<MPI_Datatype>(call, keyval);
        MPI_Type_set_attr(datatype: MPI_Datatype, keyval: Keyval, attribute_val: VoidPointer)
            => attributes::set(call, datatype, keyval, attribute_val).await;
        MPI_Type_get_attr(datatype: MPI_Datatype, keyval: Keyval, attribute_val: Out<VoidPointer>,
            flag: Out<Flag>)
            => attributes::get(call, datatype, keyval, attribute_val, flag);
        MPI_Type_delete_attr(datatype: MPI_Datatype, keyval: Keyval)
            => attributes::delete(call, datatype, keyval).await;

        MPI_Keyval_create(copy_fn: Callback<MPI_Copy_function>,
            delete_fn: Callback<MPI_Delete_function>, keyval: Out<Keyval>,
            extra_state: OldAttribute)
            => attributes::create_keyval::<MPI_Comm>(call, [copy_fn.word(), delete_fn.word()],
                keyval, extra_state);
        MPI_Keyval_free(keyval: InOut<Keyval>) => attributes::free_keyval::<MPI_Comm>(call, keyval);
        MPI_Attr_put(comm: MPI_Comm, keyval: Keyval, attribute_val: OldAttribute)
            => attributes::set(call, comm, keyval, attribute_val).await;
        MPI_Attr_get(comm: MPI_Comm, keyval: Keyval, attribute_val: Out<OldAttribute>,
            flag: Out<Flag>)
            => attributes::get(call, comm, keyval, attribute_val, flag);
        MPI_Attr_delete(comm: MPI_Comm, keyval: Keyval)
            => attributes::delete(call, comm, keyval).await;
    }
}
