//! MPI-IO.

use rankle_mpi::FilePosition::{Own, Shared};
use rankle_mpi::Participation::{Collective, Independent};

use super::*;
use crate::mpi::bindings::files::at;

functions! {
    |call|

    Communication {
        MPI_File_open(comm: MPI_Comm, filename: In<Char>, amode: Int, info: MPI_Info,
            fh: Out<MPI_File>)
            => files::open(call, comm, filename, amode, info, fh).await;
        MPI_File_close(fh: InOut<MPI_File>) => files::close(call, fh).await;
        MPI_File_sync(fh: MPI_File) => call.mpi.file_sync(&call.get(fh)?.file).await;
        MPI_File_set_size(fh: MPI_File, size: MPI_Offset)
            => call.mpi.file_set_size(natural(size, ErrorClass::Arg, "size")?,
                &call.get(fh)?.file).await;
        MPI_File_preallocate(fh: MPI_File, size: MPI_Offset)
            => call.mpi.file_preallocate(natural(size, ErrorClass::Arg, "size")?,
                &call.get(fh)?.file).await;
        MPI_File_set_atomicity(fh: MPI_File, flag: Flag)
            => call.mpi.file_set_atomicity(flag, &call.get(fh)?.file).await;
        MPI_File_set_view(fh: MPI_File, disp: MPI_Offset, etype: MPI_Datatype,
            filetype: MPI_Datatype, datarep: In<Char>, info: MPI_Info)
            => files::set_view(call, fh, disp, [etype, filetype], datarep, info).await;
        MPI_File_seek_shared(fh: MPI_File, offset: MPI_Offset, whence: Int)
            => call.mpi.file_seek_shared(files::seek_from(offset, whence)?,
                &call.get(fh)?.file).await;

        MPI_File_read_at(fh: MPI_File, offset: MPI_Offset, buf: Out<Void>, count: Count,
            datatype: MPI_Datatype, status: Out<MPI_Status>)
            => files::transfer(call, fh, files::read(call, buf.of(count, datatype), at(offset)?,
                Independent)?, status).await;
        MPI_File_iread_at(fh: MPI_File, offset: MPI_Offset, buf: Out<Void>, count: Count,
            datatype: MPI_Datatype, request: Out<MPI_Request>)
            => files::start(call, fh, files::read(call, buf.of(count, datatype), at(offset)?,
                Independent)?, request).await;
        MPI_File_read_at_all(fh: MPI_File, offset: MPI_Offset, buf: Out<Void>, count: Count,
            datatype: MPI_Datatype, status: Out<MPI_Status>)
            => files::transfer(call, fh, files::read(call, buf.of(count, datatype), at(offset)?,
                Collective)?, status).await;
        MPI_File_iread_at_all(fh: MPI_File, offset: MPI_Offset, buf: Out<Void>, count: Count,
            datatype: MPI_Datatype, request: Out<MPI_Request>)
            => files::start(call, fh, files::read(call, buf.of(count, datatype), at(offset)?,
                Collective)?, request).await;
        MPI_File_read_at_all_begin(fh: MPI_File, offset: MPI_Offset, buf: Out<Void>, count: Count,
            datatype: MPI_Datatype)
            => files::begin(call, fh, files::read(call, buf.of(count, datatype), at(offset)?,
                Collective)?).await;
        MPI_File_read_at_all_end(fh: MPI_File, buf: Out<Void>, status: Out<MPI_Status>)
            => files::end(call, fh, status).await;
        MPI_File_read(fh: MPI_File, buf: Out<Void>, count: Count, datatype: MPI_Datatype,
            status: Out<MPI_Status>)
            => files::transfer(call, fh, files::read(call, buf.of(count, datatype), Own,
                Independent)?, status).await;
        MPI_File_iread(fh: MPI_File, buf: Out<Void>, count: Count, datatype: MPI_Datatype,
            request: Out<MPI_Request>)
            => files::start(call, fh, files::read(call, buf.of(count, datatype), Own, Independent)?,
                request).await;
        MPI_File_read_all(fh: MPI_File, buf: Out<Void>, count: Count, datatype: MPI_Datatype,
            status: Out<MPI_Status>)
            => files::transfer(call, fh, files::read(call, buf.of(count, datatype), Own,
                Collective)?, status).await;
        MPI_File_iread_all(fh: MPI_File, buf: Out<Void>, count: Count, datatype: MPI_Datatype,
            request: Out<MPI_Request>)
            => files::start(call, fh, files::read(call, buf.of(count, datatype), Own, Collective)?,
                request).await;
        MPI_File_read_all_begin(fh: MPI_File, buf: Out<Void>, count: Count, datatype: MPI_Datatype)
            => files::begin(call, fh, files::read(call, buf.of(count, datatype), Own,
                Collective)?).await;
        MPI_File_read_all_end(fh: MPI_File, buf: Out<Void>, status: Out<MPI_Status>)
            => files::end(call, fh, status).await;
        MPI_File_read_shared(fh: MPI_File, buf: Out<Void>, count: Count, datatype: MPI_Datatype,
            status: Out<MPI_Status>)
            => files::transfer(call, fh, files::read(call, buf.of(count, datatype), Shared,
                Independent)?, status).await;
        MPI_File_iread_shared(fh: MPI_File, buf: Out<Void>, count: Count, datatype: MPI_Datatype,
            request: Out<MPI_Request>)
            => files::start(call, fh, files::read(call, buf.of(count, datatype), Shared,
                Independent)?, request).await;
        MPI_File_read_ordered(fh: MPI_File, buf: Out<Void>, count: Count, datatype: MPI_Datatype,
            status: Out<MPI_Status>)
            => files::transfer(call, fh, files::read(call, buf.of(count, datatype), Shared,
                Collective)?, status).await;
        MPI_File_read_ordered_begin(fh: MPI_File, buf: Out<Void>, count: Count,
            datatype: MPI_Datatype)
            => files::begin(call, fh, files::read(call, buf.of(count, datatype), Shared,
                Collective)?).await;
        MPI_File_read_ordered_end(fh: MPI_File, buf: Out<Void>, status: Out<MPI_Status>)
            => files::end(call, fh, status).await;

        MPI_File_write_at(fh: MPI_File, offset: MPI_Offset, buf: In<Void>, count: Count,
            datatype: MPI_Datatype, status: Out<MPI_Status>)
            => files::transfer(call, fh, files::write(call, buf.of(count, datatype), at(offset)?,
                Independent)?, status).await;
        MPI_File_iwrite_at(fh: MPI_File, offset: MPI_Offset, buf: In<Void>, count: Count,
            datatype: MPI_Datatype, request: Out<MPI_Request>)
            => files::start(call, fh, files::write(call, buf.of(count, datatype), at(offset)?,
                Independent)?, request).await;
        MPI_File_write_at_all(fh: MPI_File, offset: MPI_Offset, buf: In<Void>, count: Count,
            datatype: MPI_Datatype, status: Out<MPI_Status>)
            => files::transfer(call, fh, files::write(call, buf.of(count, datatype), at(offset)?,
                Collective)?, status).await;
        MPI_File_iwrite_at_all(fh: MPI_File, offset: MPI_Offset, buf: In<Void>, count: Count,
            datatype: MPI_Datatype, request: Out<MPI_Request>)
            => files::start(call, fh, files::write(call, buf.of(count, datatype), at(offset)?,
                Collective)?, request).await;
        MPI_File_write_at_all_begin(fh: MPI_File, offset: MPI_Offset, buf: In<Void>, count: Count,
            datatype: MPI_Datatype)
            => files::begin(call, fh, files::write(call, buf.of(count, datatype), at(offset)?,
                Collective)?).await;
        MPI_File_write_at_all_end(fh: MPI_File, buf: In<Void>, status: Out<MPI_Status>)
            => files::end(call, fh, status).await;
        MPI_File_write(fh: MPI_File, buf: In<Void>, count: Count, datatype: MPI_Datatype,
            status: Out<MPI_Status>)
            => files::transfer(call, fh, files::write(call, buf.of(count, datatype), Own,
                Independent)?, status).await;
        MPI_File_iwrite(fh: MPI_File, buf: In<Void>, count: Count, datatype: MPI_Datatype,
            request: Out<MPI_Request>)
            => files::start(call, fh, files::write(call, buf.of(count, datatype), Own,
                Independent)?, request).await;
        MPI_File_write_all(fh: MPI_File, buf: In<Void>, count: Count, datatype: MPI_Datatype,
            status: Out<MPI_Status>)
            => files::transfer(call, fh, files::write(call, buf.of(count, datatype), Own,
                Collective)?, status).await;
        MPI_File_iwrite_all(fh: MPI_File, buf: In<Void>, count: Count, datatype: MPI_Datatype,
            request: Out<MPI_Request>)
            => files::start(call, fh, files::write(call, buf.of(count, datatype), Own, Collective)?,
                request).await;
        MPI_File_write_all_begin(fh: MPI_File, buf: In<Void>, count: Count, datatype: MPI_Datatype)
            => files::begin(call, fh, files::write(call, buf.of(count, datatype), Own,
                Collective)?).await;
        MPI_File_write_all_end(fh: MPI_File, buf: In<Void>, status: Out<MPI_Status>)
            => files::end(call, fh, status).await;
        MPI_File_write_shared(fh: MPI_File, buf: In<Void>, count: Count, datatype: MPI_Datatype,
            status: Out<MPI_Status>)
            => files::transfer(call, fh, files::write(call, buf.of(count, datatype), Shared,
                Independent)?, status).await;
        MPI_File_iwrite_shared(fh: MPI_File, buf: In<Void>, count: Count, datatype: MPI_Datatype,
            request: Out<MPI_Request>)
            => files::start(call, fh, files::write(call, buf.of(count, datatype), Shared,
                Independent)?, request).await;
        MPI_File_write_ordered(fh: MPI_File, buf: In<Void>, count: Count, datatype: MPI_Datatype,
            status: Out<MPI_Status>)
            => files::transfer(call, fh, files::write(call, buf.of(count, datatype), Shared,
                Collective)?, status).await;
        MPI_File_write_ordered_begin(fh: MPI_File, buf: In<Void>, count: Count,
            datatype: MPI_Datatype)
            => files::begin(call, fh, files::write(call, buf.of(count, datatype), Shared,
                Collective)?).await;
        MPI_File_write_ordered_end(fh: MPI_File, buf: In<Void>, status: Out<MPI_Status>)
            => files::end(call, fh, status).await;
    }

    Local {
        MPI_File_delete(filename: In<Char>, info: MPI_Info) => files::delete(call, filename);
        MPI_File_seek(fh: MPI_File, offset: MPI_Offset, whence: Int)
            => call.get(fh)?.file.seek(files::seek_from(offset, whence)?);
        MPI_File_get_size(fh: MPI_File, size: Out<MPI_Offset>)
            => size.write_count(call, Some(call.get(fh)?.file.size()?));
        MPI_File_get_position(fh: MPI_File, offset: Out<MPI_Offset>)
            => offset.write_count(call, Some(call.get(fh)?.file.position()));
        MPI_File_get_position_shared(fh: MPI_File, offset: Out<MPI_Offset>)
            => offset.write_count(call, Some(call.get(fh)?.file.shared_position()));
        MPI_File_get_byte_offset(fh: MPI_File, offset: MPI_Offset, disp: Out<MPI_Offset>)
            => disp.write_count(call, Some(files::byte_offset(call, fh, offset)?));
        MPI_File_get_view(fh: MPI_File, disp: Out<MPI_Offset>, etype: Out<MPI_Datatype>,
            filetype: Out<MPI_Datatype>, datarep: Out<Char>)
            => files::get_view(call, fh, disp, [etype, filetype], datarep);
        MPI_File_get_type_extent(fh: MPI_File, datatype: MPI_Datatype, extent: Out<Bytes>)
            => extent.write(call, files::type_extent(call, fh, datatype)?);
        MPI_File_get_amode(fh: MPI_File, amode: Out<Int>) => amode.write(call, call.get(fh)?.amode);
        MPI_File_get_atomicity(fh: MPI_File, flag: Out<Flag>)
            => flag.write(call, call.get(fh)?.file.is_atomic());
        MPI_File_get_group(fh: MPI_File, group: Out<MPI_Group>)
            => groups::give(call, group, call.get(fh)?.file.group().clone());
        MPI_File_set_info(fh: MPI_File, info: MPI_Info)
            => info::add_hints(call, fh, info).map(drop);
        MPI_File_get_info(fh: MPI_File, info_used: Out<MPI_Info>)
            => call.give(info_used, info::hints_in_use(call, fh, &info::FILE_HINTS)?);
    }

    AnyTime {
        MPI_File_c2f(fh: MPI_File) -> Code => Done::Ok(Code(fh.0 as Int));
        MPI_File_f2c(fh: Int) -> MPI_File => Done::Ok(MPI_File(fh.into()));
    }

    ; Unimplemented {
        MPI_Register_datarep(datarep: In<Char>, read_fn: Callback<Conversion>,
            write_fn: Callback<Conversion>, extent_fn: Callback<MPI_Datarep_extent_function>,
            extra_state: VoidPointer);
    }
}
