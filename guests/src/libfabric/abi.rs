//! libfabric's constants and structs, as of its version 1.17. Later ones only add to them.

use bytemuck::{Pod, Zeroable};

use crate::client::Ptr;

/// Declares constants and structs, and for a test the assertions that C agrees with them.
macro_rules! abi {
    (
        $($type:ty: $($constant:ident = $value:expr),*;)*
        ;
        $(struct $name:ident = $c_name:literal { $($field:ident: $field_type:ty,)* })*
    ) => {
        $($(pub(super) const $constant: $type = $value;)*)*
        $(
            #[derive(Clone, Copy, Pod, Zeroable)]
            #[repr(C)]
            pub(super) struct $name { $(pub(super) $field: $field_type,)* }
        )*

        #[cfg(test)]
        pub(super) fn claims() -> Vec<String> {
            let mut claims = vec![$($(format!("(long){} == {}L", stringify!($constant), $constant as i64),)*)*];
            $($(if !stringify!($field).starts_with('_') {
                let (field, offset) = (stringify!($field).trim_start_matches("r#"), std::mem::offset_of!($name, $field));
                claims.push(format!("offsetof(struct {}, {field}) == {offset}", $c_name));
            })*)*
            claims
        }
    };
}

abi! {
    u64: FI_MSG = 1 << 1, FI_RMA = 1 << 2, FI_TAGGED = 1 << 3, FI_ATOMIC = 1 << 4, FI_READ = 1 << 8,
        FI_WRITE = 1 << 9, FI_RECV = 1 << 10, FI_SEND = 1 << 11, FI_REMOTE_READ = 1 << 12,
        FI_REMOTE_WRITE = 1 << 13, FI_MULTI_RECV = 1 << 16, FI_REMOTE_CQ_DATA = 1 << 17,
        FI_PEEK = 1 << 19, FI_TRIGGER = 1 << 20, FI_FENCE = 1 << 21, FI_COMPLETION = 1 << 24,
        FI_INJECT = 1 << 25, FI_INJECT_COMPLETE = 1 << 26, FI_TRANSMIT_COMPLETE = 1 << 27,
        FI_DELIVERY_COMPLETE = 1 << 28, FI_COMMIT_COMPLETE = 1 << 30, FI_MATCH_COMPLETE = 1 << 31,
        FI_LOCAL_COMM = 1 << 51, FI_REMOTE_COMM = 1 << 52, FI_DISCARD = 1 << 58,
        FI_DIRECTED_RECV = 1 << 59, FI_CLAIM = 1 << 59, FI_SELECTIVE_COMPLETION = 1 << 59;
    u64: FI_ORDER_SAS = 1 << 8, FI_ORDER_RMA_RAR = 1 << 32, FI_ORDER_RMA_RAW = 1 << 33,
        FI_ORDER_RMA_WAR = 1 << 34, FI_ORDER_RMA_WAW = 1 << 35, FI_ORDER_ATOMIC_RAR = 1 << 36,
        FI_ORDER_ATOMIC_RAW = 1 << 37, FI_ORDER_ATOMIC_WAR = 1 << 38, FI_ORDER_ATOMIC_WAW = 1 << 39;
    u64: FI_ADDR_UNSPEC = u64::MAX;
    u64: FI_CLASS_FABRIC = 1, FI_CLASS_DOMAIN = 2, FI_CLASS_EP = 3, FI_CLASS_AV = 11,
        FI_CLASS_MR = 12, FI_CLASS_CQ = 14, FI_CLASS_CNTR = 15;
    i32: FI_MR_BASIC = 1, FI_MR_SCALABLE = 2, FI_MR_VIRT_ADDR = 1 << 4, FI_MR_ALLOCATED = 1 << 5,
        FI_MR_PROV_KEY = 1 << 6;
    i32: FI_EP_RDM = 3, FI_AV_MAP = 1, FI_RM_ENABLED = 2, FI_THREAD_DOMAIN = 3, FI_PROGRESS_AUTO = 1,
        FI_PROGRESS_MANUAL = 2, FI_ENABLE = 6, FI_OPT_MIN_MULTI_RECV = 0;
    i32: FI_CQ_FORMAT_MSG = 2, FI_CQ_FORMAT_DATA = 3, FI_CQ_FORMAT_TAGGED = 4;
    i32: FI_INT8 = 0, FI_UINT8 = 1, FI_INT16 = 2, FI_UINT16 = 3, FI_INT32 = 4, FI_UINT32 = 5,
        FI_INT64 = 6, FI_UINT64 = 7, FI_FLOAT = 8, FI_DOUBLE = 9;
    i32: FI_MIN = 0, FI_MAX = 1, FI_SUM = 2, FI_PROD = 3, FI_LOR = 4, FI_LAND = 5, FI_BOR = 6,
        FI_BAND = 7, FI_LXOR = 8, FI_BXOR = 9, FI_ATOMIC_READ = 10, FI_ATOMIC_WRITE = 11, FI_CSWAP = 12;
    i32: FI_ETOOSMALL = 257, FI_EAVAIL = 259, FI_ETRUNC = 265, FI_ENOKEY = 266;
    ;
    struct Iovec = "iovec" { iov_base: u64, iov_len: u64, }
    struct RmaIov = "fi_rma_iov" { addr: u64, len: u64, key: u64, }
    struct Info = "fi_info" {
        next: u64, caps: u64, mode: u64, addr_format: u32, _gap: u32, src_addrlen: u64,
        dest_addrlen: u64, src_addr: u64, dest_addr: u64, handle: u64, tx_attr: Ptr<TxAttr>,
        rx_attr: Ptr<RxAttr>, ep_attr: Ptr<EpAttr>, domain_attr: Ptr<DomainAttr>,
        fabric_attr: Ptr<FabricAttr>,
    }
    struct TxAttr = "fi_tx_attr" {
        caps: u64, mode: u64, op_flags: u64, msg_order: u64, comp_order: u64, inject_size: u64,
        size: u64, iov_limit: u64, rma_iov_limit: u64,
    }
    struct RxAttr = "fi_rx_attr" {
        caps: u64, mode: u64, op_flags: u64, msg_order: u64, comp_order: u64,
        total_buffered_recv: u64, size: u64, iov_limit: u64,
    }
    struct EpAttr = "fi_ep_attr" {
        r#type: i32, protocol: u32, protocol_version: u32, _gap: u32, max_msg_size: u64,
        msg_prefix_size: u64, max_order_raw_size: u64, max_order_war_size: u64,
        max_order_waw_size: u64, mem_tag_format: u64, tx_ctx_cnt: u64, rx_ctx_cnt: u64,
    }
    struct DomainAttr = "fi_domain_attr" {
        domain: u64, name: Ptr<u8>, threading: i32, control_progress: i32, data_progress: i32,
        resource_mgmt: i32, av_type: i32, mr_mode: i32, mr_key_size: u64, cq_data_size: u64,
        cq_cnt: u64, ep_cnt: u64, tx_ctx_cnt: u64, rx_ctx_cnt: u64, max_ep_tx_ctx: u64,
        max_ep_rx_ctx: u64, max_ep_stx_ctx: u64, max_ep_srx_ctx: u64, cntr_cnt: u64,
        mr_iov_limit: u64, caps: u64,
    }
    struct FabricAttr = "fi_fabric_attr" {
        fabric: u64, name: Ptr<u8>, prov_name: Ptr<u8>, prov_version: u32, api_version: u32,
    }
    struct AvAttr = "fi_av_attr" {
        r#type: i32, rx_ctx_bits: i32, count: u64, ep_per_node: u64, name: Ptr<u8>,
    }
    struct CqAttr = "fi_cq_attr" { size: u64, flags: u64, format: i32, wait_obj: i32, }
    struct MrAttr = "fi_mr_attr" {
        mr_iov: Ptr<Iovec>, iov_count: u64, access: u64, offset: u64, requested_key: u64,
        context: u64,
    }
    struct Msg = "fi_msg" {
        msg_iov: Ptr<Iovec>, desc: u64, iov_count: u64, addr: u64, context: u64, data: u64,
    }
    struct MsgTagged = "fi_msg_tagged" {
        msg_iov: Ptr<Iovec>, desc: u64, iov_count: u64, addr: u64, tag: u64, ignore: u64,
        context: u64, data: u64,
    }
    struct MsgRma = "fi_msg_rma" {
        msg_iov: Ptr<Iovec>, desc: u64, iov_count: u64, addr: u64, rma_iov: Ptr<RmaIov>,
        rma_iov_count: u64, context: u64,
    }
    struct MsgAtomic = "fi_msg_atomic" {
        msg_iov: Ptr<Iovec>, desc: u64, iov_count: u64, addr: u64, rma_iov: Ptr<RmaIov>,
        rma_iov_count: u64, datatype: i32, op: i32, context: u64,
    }
    struct Entry = "fi_cq_err_entry" {
        op_context: u64, flags: u64, len: u64, buf: u64, data: u64, tag: u64, olen: u64, err: i32,
        prov_errno: i32,
    }
}

/// A `struct fid`, or the object that starts with one.
pub(super) type Fid = rankle_observation::Address;
