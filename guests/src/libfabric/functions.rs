//! The functions that are served, and where libfabric's tables of pointers have them.

use bytemuck::Zeroable;
use rankle_observation::Address;

use super::Provider;
use super::abi::*;
use super::info::{self, Description};
use super::receive::Receive;
use super::transmit::{Atomics, Flags, Post, Remote, atomic_count, atomic_width};
use crate::client::{Ptr, failure, interface, unserved};

/// The functions that a library calls by name.
pub(crate) const EXPORTED: &[&str] = &[
    "fi_version",
    "fi_strerror",
    "fi_tostr",
    "fi_tostr_r",
    "fi_fabric",
    "fi_getinfo",
    "fi_dupinfo",
    "fi_freeinfo",
    "fi_open",
    "fi_getparams",
    "fi_freeparams",
];

/// Each table, with the function in each of its slots. One that is not served ends the run by name.
/// Those without the prefix are the shim's own.
const TABLES: &[(&str, &str)] = &[
    ("fi_ops", "fi_close fi_bind fi_control fi_open_ops fi_fid_tostr fi_set_ops"),
    ("fi_ops_fabric", "fi_domain fi_passive_ep fi_eq_open fi_wait_open fi_trywait fi_domain2"),
    (
        "fi_ops_domain",
        "fi_av_open fi_cq_open fi_endpoint fi_scalable_ep fi_cntr_open fi_poll_open fi_stx_context \
         fi_srx_context fi_query_atomic fi_query_collective fi_endpoint2",
    ),
    ("fi_ops_mr", "fi_mr_reg fi_mr_regv fi_mr_regattr"),
    (
        "fi_ops_av",
        "fi_av_insert fi_av_insertsvc fi_av_insertsym fi_av_remove fi_av_lookup fi_av_straddr fi_av_set",
    ),
    (
        "fi_ops_cq",
        "cq_read fi_cq_readfrom fi_cq_readerr fi_cq_sread fi_cq_sreadfrom fi_cq_signal fi_cq_strerror",
    ),
    (
        "fi_ops_cntr",
        "fi_cntr_read fi_cntr_readerr fi_cntr_add fi_cntr_set fi_cntr_wait fi_cntr_adderr fi_cntr_seterr",
    ),
    (
        "fi_ops_ep",
        "fi_cancel fi_getopt fi_setopt fi_tx_context fi_rx_context fi_rx_size_left fi_tx_size_left",
    ),
    (
        "fi_ops_cm",
        "fi_setname fi_getname fi_getpeer fi_connect fi_listen fi_accept fi_reject fi_shutdown fi_join",
    ),
    (
        "fi_ops_msg",
        "fi_recv fi_recvv fi_recvmsg fi_send fi_sendv fi_sendmsg fi_inject fi_senddata fi_injectdata",
    ),
    (
        "fi_ops_rma",
        "fi_read fi_readv fi_readmsg fi_write fi_writev fi_writemsg fi_inject_write fi_writedata \
         fi_inject_writedata",
    ),
    (
        "fi_ops_tagged",
        "fi_trecv fi_trecvv fi_trecvmsg fi_tsend fi_tsendv fi_tsendmsg fi_tinject fi_tsenddata \
         fi_tinjectdata",
    ),
    (
        "fi_ops_atomic",
        "fi_atomic fi_atomicv fi_atomicmsg fi_inject_atomic fi_fetch_atomic fi_fetch_atomicv \
         fi_fetch_atomicmsg fi_compare_atomic fi_compare_atomicv fi_compare_atomicmsg atomic_valid \
         atomic_valid atomic_valid",
    ),
];

/// The functions that a library calls through a table.
pub(crate) fn slots() -> impl Iterator<Item = &'static str> {
    TABLES
        .iter()
        .flat_map(|(_, slots)| slots.split_whitespace())
        .filter(|name| name.starts_with("fi_"))
}

/// Each table as an array, whose first word is its size.
pub(crate) fn tables_in_c() -> String {
    let table = |(name, slots): &(&str, &str)| {
        let slots = Vec::from_iter(slots.split_whitespace());
        let (size, slots) = (8 * (slots.len() + 1), slots.join(", "));
        format!("void *rankle_{name}[] = {{(void *){size}, {slots}}};\n")
    };
    let counts = (0..=FI_DOUBLE).map(|datatype| {
        let counts = (0..=FI_CSWAP).map(|op| format!("{},", atomic_count(datatype, op)));
        format!("{{{}}},", String::from_iter(counts))
    });
    let valid = format!(
        "ATOMIC_VALID({}, {}, {})\n",
        FI_DOUBLE + 1,
        FI_CSWAP + 1,
        String::from_iter(counts)
    );
    slots()
        .map(|name| format!("SLOT({name})\n"))
        .chain([valid])
        .chain(TABLES.iter().map(table))
        .collect()
}

fn one(base: u64, len: u64) -> Vec<Iovec> {
    vec![Iovec { iov_base: base, iov_len: len }]
}

interface! {
    Provider, |this, client|

    fi_version() => Ok(info::VERSION.into());
    fi_strerror(error: i32) => client.call(client.function("strerror")?, &[error.into()]);
    fi_tostr() => client.allocate_string(b"").map(Ptr::word);
    fi_open() => failure(libc::ENOSYS);
    fi_getinfo(version: u32, _node: i64, _service: i64, _flags: u64, hints: Ptr<Info>,
        info: Ptr<i64>)
        => this.get_info(client, version, hints, info);
    fi_dupinfo(info: Ptr<Info>) => Description::read(client, info)?.write(client).map(Ptr::word);
    fi_freeinfo(info: Ptr<Info>) => info::free(client, info);

    fi_fabric(attr: Ptr<FabricAttr>, fabric: Ptr<u64>, context: u64)
        => this.open_fabric(client, attr.read(client)?, fabric, context);
    fi_domain(_fabric: Fid, info: Ptr<Info>, domain: Ptr<u64>, context: u64)
        => this.open_domain(client, &Description::read(client, info)?, domain, context);
    fi_av_open(_domain: Fid, attr: Ptr<AvAttr>, av: Ptr<u64>, context: u64)
        => this.open_address_vector(client, attr.read(client)?, av, context);
    fi_cq_open(_domain: Fid, attr: Ptr<CqAttr>, cq: Ptr<u64>, context: u64)
        => this.open_queue(client, attr.read(client)?, cq, context);
    fi_cntr_open(_domain: Fid, _attr: i64, cntr: Ptr<u64>, context: u64)
        => this.open_counter(client, cntr, context);
    fi_endpoint(_domain: Fid, info: Ptr<Info>, ep: Ptr<u64>, context: u64)
        => this.open_endpoint(client, &Description::read(client, info)?, ep, context);
    // Libraries try for these, and do without.
    fi_stx_context() => failure(libc::ENOSYS);
    fi_open_ops() => failure(libc::ENOSYS);
    fi_getopt() => failure(libc::ENOPROTOOPT);
    fi_close(fid: Fid) => this.close(client, fid);
    fi_bind(fid: Fid, other: Fid, flags: u64) => this.bind(fid, other, flags);
    fi_control(_fid: Fid, command: i32)
        => if command == FI_ENABLE { Ok(0) } else { failure(libc::ENOSYS) };
    fi_setopt(ep: Fid, _level: i32, name: i32, value: Ptr<u64>) => match name {
        FI_OPT_MIN_MULTI_RECV => {
            this.endpoint(ep)?.inbox.borrow_mut().multi_receive_min = value.read(client)?;
            Ok(0)
        }
        _ => failure(libc::ENOPROTOOPT),
    };
    fi_getname(ep: Fid, name: Ptr<u64>, len: Ptr<u64>)
        => super::objects::give_name(client, this.endpoint(ep)?.name, name, len);

    fi_av_insert(av: Fid, names: Ptr<u64>, count: u64, addresses: Ptr<u64>)
        => this.insert_addresses(client, av, names.read_all(client, count)?, addresses);
    fi_av_remove() => Ok(0);
    fi_av_lookup(av: Fid, address: u64, name: Ptr<u64>, len: Ptr<u64>)
        => super::objects::give_name(client, this.address_vector(av)?.name(address)?, name, len);

    fi_mr_reg(_domain: Fid, base: Address, len: u64, _access: u64, _offset: u64, key: u64,
        _flags: u64, mr: Ptr<u64>, context: u64)
        => this.register(client, (base, len), key, mr, context);
    fi_mr_regattr(_domain: Fid, attr: Ptr<MrAttr>, _flags: u64, mr: Ptr<u64>) => {
        let attr = attr.read(client)?;
        let [part] = attr.mr_iov.read_all(client, attr.iov_count)?[..] else {
            return unserved("with more than one buffer");
        };
        let span = (Address(part.iov_base), part.iov_len);
        this.register(client, span, attr.requested_key, mr, attr.context)
    };

    fi_cq_read(cq: Fid, entries: Address, count: u64)
        => this.read_queue(client, cq, entries, count).await;
    fi_cq_readerr(cq: Fid, entry: Ptr<Entry>) => this.read_error(client, cq, entry);
    fi_cq_strerror(_cq: Fid, error: i32)
        => client.call(client.function("strerror")?, &[error.into()]);
    fi_cntr_read(cntr: Fid) => this.read_counter(client, cntr).await;
    fi_cntr_readerr(cntr: Fid) => Ok(this.counter(cntr)?.errors.get() as i64);
    fi_cntr_wait(cntr: Fid, threshold: u64, timeout: i32)
        => this.await_counter(client, cntr, threshold, timeout).await;

    fi_recv(ep: Fid, buf: u64, len: u64, _desc: i64, source: u64, context: u64)
        => this.receive(client, ep, Receive::untagged(one(buf, len), source, context), None);
    fi_recvmsg(ep: Fid, msg: Ptr<Msg>, flags: u64) => {
        let msg = msg.read(client)?;
        let buffers = msg.msg_iov.read_all(client, msg.iov_count)?;
        this.receive(client, ep, Receive::untagged(buffers, msg.addr, msg.context), Some(flags))
    };
    fi_trecv(ep: Fid, buf: u64, len: u64, _desc: i64, source: u64, tag: u64, ignore: u64,
        context: u64)
        => this.receive(client, ep,
            Receive::untagged(one(buf, len), source, context).tagged(tag, ignore), None);
    fi_trecvmsg(ep: Fid, msg: Ptr<MsgTagged>, flags: u64) => {
        let msg = msg.read(client)?;
        let buffers = msg.msg_iov.read_all(client, msg.iov_count)?;
        let receive = Receive::untagged(buffers, msg.addr, msg.context).tagged(msg.tag, msg.ignore);
        this.receive(client, ep, receive, Some(flags))
    };
    fi_cancel(ep: Fid, context: u64) => this.endpoint(ep)?.cancel(context);

    fi_send(ep: Fid, buf: u64, len: u64, _desc: i64, to: u64, context: u64)
        => this.send(client, Post::usual(ep, to, context), one(buf, len), None, None).await;
    fi_sendv(ep: Fid, iov: Ptr<Iovec>, _desc: i64, count: u64, to: u64, context: u64)
        => this.send(client, Post::usual(ep, to, context), iov.read_all(client, count)?,
            None, None).await;
    fi_sendmsg(ep: Fid, msg: Ptr<Msg>, flags: u64) => {
        let msg = msg.read(client)?;
        let post = Post::new(ep, msg.addr, msg.context, Flags::Given(flags));
        let data = (flags & FI_REMOTE_CQ_DATA != 0).then_some(msg.data);
        this.send(client, post, msg.msg_iov.read_all(client, msg.iov_count)?, None, data).await
    };
    fi_inject(ep: Fid, buf: u64, len: u64, to: u64)
        => this.send(client, Post::inject(ep, to), one(buf, len), None, None).await;
    fi_senddata(ep: Fid, buf: u64, len: u64, _desc: i64, data: u64, to: u64, context: u64)
        => this.send(client, Post::usual(ep, to, context), one(buf, len), None, Some(data)).await;
    fi_injectdata(ep: Fid, buf: u64, len: u64, data: u64, to: u64)
        => this.send(client, Post::inject(ep, to), one(buf, len), None, Some(data)).await;
    fi_tsend(ep: Fid, buf: u64, len: u64, _desc: i64, to: u64, tag: u64, context: u64)
        => this.send(client, Post::usual(ep, to, context), one(buf, len), Some(tag), None).await;
    fi_tsendmsg(ep: Fid, msg: Ptr<MsgTagged>, flags: u64) => {
        let msg = msg.read(client)?;
        let post = Post::new(ep, msg.addr, msg.context, Flags::Given(flags));
        let data = (flags & FI_REMOTE_CQ_DATA != 0).then_some(msg.data);
        this.send(client, post, msg.msg_iov.read_all(client, msg.iov_count)?, Some(msg.tag),
            data).await
    };
    fi_tinject(ep: Fid, buf: u64, len: u64, to: u64, tag: u64)
        => this.send(client, Post::inject(ep, to), one(buf, len), Some(tag), None).await;
    fi_tsenddata(ep: Fid, buf: u64, len: u64, _desc: i64, data: u64, to: u64, tag: u64,
        context: u64)
        => this.send(client, Post::usual(ep, to, context), one(buf, len), Some(tag),
            Some(data)).await;
    fi_tinjectdata(ep: Fid, buf: u64, len: u64, data: u64, to: u64, tag: u64)
        => this.send(client, Post::inject(ep, to), one(buf, len), Some(tag), Some(data)).await;

    fi_read(ep: Fid, buf: u64, len: u64, _desc: i64, to: u64, address: u64, key: u64, context: u64)
        => this.rma(client, Post::usual(ep, to, context), FI_READ, one(buf, len),
            Remote { address, key }).await;
    fi_write(ep: Fid, buf: u64, len: u64, _desc: i64, to: u64, address: u64, key: u64, context: u64)
        => this.rma(client, Post::usual(ep, to, context), FI_WRITE, one(buf, len),
            Remote { address, key }).await;
    fi_inject_write(ep: Fid, buf: u64, len: u64, to: u64, address: u64, key: u64)
        => this.rma(client, Post::inject(ep, to), FI_WRITE, one(buf, len),
            Remote { address, key }).await;
    fi_readmsg(ep: Fid, msg: Ptr<MsgRma>, flags: u64)
        => this.rma_message(client, ep, FI_READ, msg.read(client)?, flags).await;
    fi_writemsg(ep: Fid, msg: Ptr<MsgRma>, flags: u64)
        => this.rma_message(client, ep, FI_WRITE, msg.read(client)?, flags).await;

    fi_atomic(ep: Fid, operands: u64, count: u64, _desc: i64, to: u64, address: u64, key: u64,
        datatype: i32, op: i32, context: u64) => {
        let atomics = Atomics { datatype, op, count, operands, ..Atomics::zeroed() };
        this.atomics(client, Post::usual(ep, to, context), atomics, Remote { address, key }).await
    };
    fi_fetch_atomic(ep: Fid, operands: u64, count: u64, _desc: i64, results: u64, _result_desc: i64,
        to: u64, address: u64, key: u64, datatype: i32, op: i32, context: u64) => {
        let atomics = Atomics { datatype, op, count, operands, results, compares: 0 };
        this.atomics(client, Post::usual(ep, to, context), atomics, Remote { address, key }).await
    };
    fi_compare_atomic(ep: Fid, operands: u64, count: u64, _desc: i64, compares: u64,
        _compare_desc: i64, results: u64, _result_desc: i64, to: u64, address: u64, key: u64,
        datatype: i32, op: i32, context: u64) => {
        let atomics = Atomics { datatype, op, count, operands, results, compares };
        this.atomics(client, Post::usual(ep, to, context), atomics, Remote { address, key }).await
    };
    fi_atomicmsg(ep: Fid, msg: Ptr<MsgAtomic>, flags: u64)
        => this.atomic_message(client, ep, msg.read(client)?, [(Ptr::NULL, 0); 2], flags).await;
    fi_fetch_atomicmsg(ep: Fid, msg: Ptr<MsgAtomic>, results: Ptr<Iovec>, _desc: i64, count: u64,
        flags: u64)
        => this.atomic_message(client, ep, msg.read(client)?, [(Ptr::NULL, 0), (results, count)],
            flags).await;
    fi_compare_atomicmsg(ep: Fid, msg: Ptr<MsgAtomic>, compares: Ptr<Iovec>, _compare_desc: i64,
        compare_count: u64, results: Ptr<Iovec>, _desc: i64, count: u64, flags: u64)
        => this.atomic_message(client, ep, msg.read(client)?,
            [(compares, compare_count), (results, count)], flags).await;
    fi_query_atomic(_domain: Fid, datatype: i32, op: i32, attr: Ptr<u64>) => {
        match atomic_count(datatype, op) {
            0 => failure(libc::EOPNOTSUPP),
            count => attr.write_all(client, &[count, atomic_width(datatype)]).map(|()| 0),
        }
    };
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn every_function_that_is_served_can_be_called() {
        for function in Provider::FUNCTIONS {
            assert!(
                EXPORTED.contains(function)
                    || TABLES.iter().any(|it| it.1.contains(&function[3..])),
                "{function}"
            );
        }
    }

    #[test]
    #[ignore = "needs libfabric-dev"]
    fn real_libfabric_has_these_constants_structs_and_tables() {
        let sizes = TABLES.iter().map(|(name, slots)| {
            format!("sizeof(struct {name}) >= {}", 8 * (slots.split_whitespace().count() + 1))
        });
        let includes =
            ["atomic", "cm", "errno", "tagged"].map(|it| format!("#include <rdma/fi_{it}.h>\n"));
        let claims = claims().into_iter().chain(sizes);
        let checks = claims.map(|claim| format!("_Static_assert({claim}, \"{claim}\");\n"));
        let folder = tempfile::tempdir().unwrap();
        let source = String::from_iter(includes.into_iter().chain(checks));
        std::fs::write(folder.path().join("abi.c"), source).unwrap();
        let built = Command::new("cc").args(["-c", "abi.c"]).current_dir(&folder).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    }
}
