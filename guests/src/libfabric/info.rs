//! `fi_getinfo`: what the provider offers, and `struct fi_info` on the library's heap.

use bytemuck::{Pod, Zeroable};

use super::Provider;
use super::abi::*;
use crate::client::{Client, FromWord, Ptr, Served, failure};

/// 1.17.
pub(super) const VERSION: u32 = 1 << 16 | 17;

const CAPABILITIES: u64 = FI_MSG
    | FI_TAGGED
    | FI_RMA
    | FI_ATOMIC
    | FI_READ
    | FI_WRITE
    | FI_SEND
    | FI_RECV
    | FI_REMOTE_READ
    | FI_REMOTE_WRITE
    | FI_MULTI_RECV
    | FI_DIRECTED_RECV
    | FI_LOCAL_COMM
    | FI_REMOTE_COMM
    | FI_FENCE
    | FI_REMOTE_CQ_DATA;
pub(super) const ATOMIC_ORDERS: u64 =
    FI_ORDER_ATOMIC_RAR | FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAR | FI_ORDER_ATOMIC_WAW;
/// As on most NICs, a region is addressed virtually, and with a key of the provider's.
const BASIC_REGIONS: i32 = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;

pub(super) const INJECT_BYTES: u64 = 64;
pub(super) const MESSAGE_BYTES_MAX: u64 = 1 << 30;
const BUFFERS_MAX: u64 = 4;
/// Queues have no limit, but a library wants a figure.
const QUEUE_DEPTH: u64 = 1024;
const OBJECTS: u64 = 64;
/// Each struct is given this much, since later versions of libfabric add fields.
const ROOM: usize = 512;

/// A `struct fi_info`, with all that it points to.
pub(super) struct Description {
    pub(super) info: Info,
    pub(super) tx: TxAttr,
    pub(super) rx: RxAttr,
    ep: EpAttr,
    pub(super) domain: DomainAttr,
    fabric: FabricAttr,
    /// Of the domain, the fabric and the provider.
    names: [Option<Vec<u8>>; 3],
}

impl Description {
    pub(super) fn read(client: &Client, info: Ptr<Info>) -> Served<Self> {
        let info = info.read_or_zero(client)?;
        let domain = info.domain_attr.read_or_zero(client)?;
        let fabric = info.fabric_attr.read_or_zero(client)?;
        let name = |it: Ptr<u8>| (!it.is_null()).then(|| client.string(it.address())).transpose();
        Ok(Self {
            info,
            tx: info.tx_attr.read_or_zero(client)?,
            rx: info.rx_attr.read_or_zero(client)?,
            ep: info.ep_attr.read_or_zero(client)?,
            domain,
            fabric,
            names: [name(domain.name)?, name(fabric.name)?, name(fabric.prov_name)?],
        })
    }

    pub(super) fn write(&self, client: &Client) -> Served<Ptr<Info>> {
        fn place<T: Pod>(client: &Client, value: T) -> Served<Ptr<T>> {
            client.allocate(&[value], ROOM)
        }
        let name = |nth: usize| {
            self.names[nth].as_ref().map_or(Ok(Ptr::NULL), |it| client.allocate_string(it))
        };
        let fabric = FabricAttr { name: name(1)?, prov_name: name(2)?, ..self.fabric };
        let info = Info {
            caps: self.info.caps,
            mode: self.info.mode,
            addr_format: self.info.addr_format,
            tx_attr: place(client, self.tx)?,
            rx_attr: place(client, self.rx)?,
            ep_attr: place(client, self.ep)?,
            domain_attr: place(client, DomainAttr { name: name(0)?, ..self.domain })?,
            fabric_attr: place(client, fabric)?,
            ..Info::zeroed()
        };
        place(client, info)
    }

    /// Turns hints into an offer.
    fn grant(&mut self, version: u32, established_mr_mode: Option<i32>) {
        let Self { info, tx, rx, ep, domain, fabric, names } = self;
        if info.caps == 0 {
            (info.caps, tx.msg_order) = (CAPABILITIES, FI_ORDER_SAS | ATOMIC_ORDERS);
            domain.mr_mode = BASIC_REGIONS;
        }
        (tx.caps, rx.caps, domain.caps) = (info.caps, info.caps, FI_LOCAL_COMM | FI_REMOTE_COMM);
        (info.mode, tx.mode, rx.mode) = (0, 0, 0);
        (tx.inject_size, tx.size, rx.size) = (INJECT_BYTES, QUEUE_DEPTH, QUEUE_DEPTH);
        (tx.iov_limit, tx.rma_iov_limit, rx.iov_limit) = (BUFFERS_MAX, 1, 1);

        let ordered = if tx.msg_order & !FI_ORDER_SAS == 0 { 0 } else { MESSAGE_BYTES_MAX };
        (ep.max_order_raw_size, ep.max_order_war_size, ep.max_order_waw_size) =
            (ordered, ordered, ordered);
        (ep.r#type, ep.max_msg_size) = (FI_EP_RDM, MESSAGE_BYTES_MAX);
        (ep.mem_tag_format, ep.tx_ctx_cnt, ep.rx_ctx_cnt) = (0xaaaa_aaaa_aaaa_aaaa, 1, 1);

        let or = |asked: i32, usual: i32| if asked == 0 { usual } else { asked };
        domain.threading = or(domain.threading, FI_THREAD_DOMAIN);
        domain.control_progress = or(domain.control_progress, FI_PROGRESS_AUTO);
        domain.data_progress = or(domain.data_progress, FI_PROGRESS_MANUAL);
        (domain.av_type, domain.resource_mgmt) = (or(domain.av_type, FI_AV_MAP), FI_RM_ENABLED);
        if ![FI_MR_BASIC, FI_MR_SCALABLE].contains(&domain.mr_mode) {
            domain.mr_mode &= established_mr_mode.unwrap_or(BASIC_REGIONS);
        }
        (domain.mr_key_size, domain.cq_data_size, domain.mr_iov_limit) = (8, 8, 1);
        (domain.cq_cnt, domain.ep_cnt, domain.cntr_cnt) = (OBJECTS, OBJECTS, OBJECTS);
        (domain.tx_ctx_cnt, domain.rx_ctx_cnt, domain.max_ep_tx_ctx, domain.max_ep_rx_ctx) =
            (1, 1, 1, 1);

        (fabric.prov_version, fabric.api_version) = (1 << 16, version);
        *names = ["nic0", "rankle", "rankle"].map(|name| Some(name.into()));
    }

    /// Its `mr_mode` as bits, whichever way it is written.
    pub(super) fn mr_mode(&self) -> i32 {
        if self.domain.mr_mode == FI_MR_BASIC {
            BASIC_REGIONS
        } else {
            self.domain.mr_mode & BASIC_REGIONS
        }
    }
}

impl Provider {
    pub(super) fn get_info(
        &self,
        client: &Client,
        version: u32,
        hints: Ptr<Info>,
        into: Ptr<i64>,
    ) -> Served {
        let mut offer = Description::read(client, hints)?;
        if offer.info.caps & !CAPABILITIES != 0 || ![0, FI_EP_RDM].contains(&offer.ep.r#type) {
            return into.write(client, 0).and(failure(libc::ENODATA));
        }
        offer.grant(version, self.mr_mode.get());
        into.write(client, offer.write(client)?.word()).map(|()| 0)
    }
}

/// `fi_freeinfo`.
pub(super) fn free(client: &Client, mut next: Ptr<Info>) -> Served {
    while !next.is_null() {
        let Description { info, domain, fabric, .. } = Description::read(client, next)?;
        let attributes = [info.tx_attr.offset(0), info.rx_attr.offset(0), info.ep_attr.offset(0)];
        let others = [info.domain_attr.offset(0), info.fabric_attr.offset(0), next.offset(0)];
        let blocks = [[domain.name, fabric.name, fabric.prov_name], attributes, others];
        blocks.into_iter().flatten().try_for_each(|block| client.free(block))?;
        next = Ptr::from_word(info.next as i64);
    }
    Ok(0)
}
