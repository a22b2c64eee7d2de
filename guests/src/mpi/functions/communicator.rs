//! Groups, communicators and topologies.

use rankle_mpi::group;

use super::*;

functions! {
    |call|

    Local {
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

        #[Constant]
        MPI_Comm_size(comm: MPI_Comm, size: Out<Int>)
            => size.write(call, call.get(comm)?.local_group().size() as Int);
        #[Constant]
        MPI_Comm_rank(comm: MPI_Comm, rank: Out<Int>)
            => rank.write(call, call.get(comm)?.local_rank() as Int);
        MPI_Comm_group(comm: MPI_Comm, group: Out<MPI_Group>)
            => groups::give(call, group, call.get(comm)?.local_group().clone());
        MPI_Comm_compare(comm1: MPI_Comm, comm2: MPI_Comm, result: Out<Int>)
            => result.write(call, groups::code(call.get(comm1)?.compare(&call.get(comm2)?)));
        MPI_Comm_test_inter(comm: MPI_Comm, flag: Out<Flag>)
            => flag.write(call, call.get(comm)?.remote_group().is_some());
        MPI_Comm_remote_size(comm: MPI_Comm, size: Out<Int>)
            => size.write(call, communicators::remote_group(call, comm)?.size() as Int);
        MPI_Comm_remote_group(comm: MPI_Comm, group: Out<MPI_Group>)
            => groups::give(call, group, communicators::remote_group(call, comm)?);
        MPI_Comm_get_parent(parent: Out<MPI_Comm>) => parent.write(call, MPI_COMM_NULL);

        MPI_Topo_test(comm: MPI_Comm, status: Out<Int>)
            => status.write(call, topologies::kind(&call.get(comm)?));
        MPI_Dims_create(nnodes: Int, ndims: Int, dims: InOut<Int>)
            => topologies::dims_create(call, nnodes, ndims, dims);
        MPI_Cartdim_get(comm: MPI_Comm, ndims: Out<Int>)
            => ndims.write(call, call.get(comm)?.cartesian()?.dimensions.len() as Int);
        MPI_Cart_get(comm: MPI_Comm, maxdims: Int, dims: Out<Int>, periods: Out<Flag>,
            coords: Out<Int>)
            => topologies::cart_get(call, &call.get(comm)?, maxdims, dims, periods, coords);
        MPI_Cart_coords(comm: MPI_Comm, rank: Int, maxdims: Int, coords: Out<Int>)
            => topologies::cart_coords(call, &call.get(comm)?, rank, maxdims, coords);
        MPI_Cart_rank(comm: MPI_Comm, coords: In<Int>, rank: Out<Int>)
            => rank.write(call, topologies::cart_rank(call, &call.get(comm)?, coords)?);
        MPI_Cart_shift(comm: MPI_Comm, direction: Int, disp: Int, rank_source: Out<Int>,
            rank_dest: Out<Int>)
            => topologies::cart_shift(call, &call.get(comm)?, direction, disp, [rank_source,
                rank_dest]);
        MPI_Cart_map(comm: MPI_Comm, ndims: Int, dims: In<Int>, periods: In<Flag>,
            newrank: Out<Int>)
            => topologies::map(call, comm, &topologies::grid(call, ndims, dims, periods)?, newrank);
        MPI_Graphdims_get(comm: MPI_Comm, nnodes: Out<Int>, nedges: Out<Int>)
            => topologies::graph_sizes(call, &call.get(comm)?, nnodes, nedges);
        MPI_Graph_get(comm: MPI_Comm, maxindex: Int, maxedges: Int, indx: Out<Int>, edges: Out<Int>)
            => topologies::graph_get(call, &call.get(comm)?, (maxindex, indx), (maxedges, edges));
        MPI_Graph_neighbors_count(comm: MPI_Comm, rank: Int, nneighbors: Out<Int>)
            => nneighbors.write(call, topologies::graph_neighbors(&call.get(comm)?,
                rank)?.len() as Int);
        MPI_Graph_neighbors(comm: MPI_Comm, rank: Int, maxneighbors: Int, neighbors: Out<Int>)
            => neighbors.write_up_to(call, maxneighbors,
                topologies::graph_neighbors(&call.get(comm)?, rank)?);
        MPI_Graph_map(comm: MPI_Comm, nnodes: Int, indx: In<Int>, edges: In<Int>, newrank: Out<Int>)
            => topologies::map(call, comm, &topologies::graph(call, nnodes, indx, edges)?, newrank);
        MPI_Dist_graph_neighbors_count(comm: MPI_Comm, indegree: Out<Int>, outdegree: Out<Int>,
            weighted: Out<Flag>)
            => topologies::degrees(call, &call.get(comm)?, [indegree, outdegree], weighted);
        MPI_Dist_graph_neighbors(comm: MPI_Comm, maxindegree: Int, sources: Out<Int>,
            sourceweights: Out<Int>, maxoutdegree: Int, destinations: Out<Int>,
            destweights: Out<Int>)
            => topologies::edges(call, &call.get(comm)?, (maxindegree, sources, sourceweights),
                (maxoutdegree, destinations, destweights));
    }

    Communication {
        MPI_Comm_dup(comm: MPI_Comm, newcomm: Out<MPI_Comm>)
            => communicators::dup(call, comm, MPI_INFO_NULL, newcomm).await;
        MPI_Comm_dup_with_info(comm: MPI_Comm, info: MPI_Info, newcomm: Out<MPI_Comm>)
            => communicators::dup(call, comm, info, newcomm).await;
        MPI_Comm_idup(comm: MPI_Comm, newcomm: Out<MPI_Comm>, request: Out<MPI_Request>)
            => communicators::idup(call, comm, MPI_INFO_NULL, newcomm, request).await;
        MPI_Comm_idup_with_info(comm: MPI_Comm, info: MPI_Info, newcomm: Out<MPI_Comm>,
            request: Out<MPI_Request>)
            => communicators::idup(call, comm, info, newcomm, request).await;
        MPI_Comm_split(comm: MPI_Comm, color: Int, key: Int, newcomm: Out<MPI_Comm>)
            => communicators::split(call, comm, color, key, newcomm).await;
        MPI_Comm_split_type(comm: MPI_Comm, split_type: Int, key: Int, info: MPI_Info,
            newcomm: Out<MPI_Comm>)
            => communicators::split_type(call, comm, split_type, key, info, newcomm).await;
        MPI_Comm_create(comm: MPI_Comm, group: MPI_Group, newcomm: Out<MPI_Comm>)
            => communicators::create(call, comm, group, newcomm).await;
        MPI_Comm_create_group(comm: MPI_Comm, group: MPI_Group, tag: Int, newcomm: Out<MPI_Comm>)
            => communicators::create_group(call, comm, group, tag, newcomm).await;
        MPI_Comm_create_from_group(group: MPI_Group, stringtag: In<Char>, info: MPI_Info,
            errhandler: MPI_Errhandler, newcomm: Out<MPI_Comm>)
            => communicators::from_groups(call, (group, None), stringtag, info, errhandler,
                newcomm).await;
        MPI_Intercomm_create(local_comm: MPI_Comm, local_leader: Int, peer_comm: MPI_Comm,
            remote_leader: Int, tag: Int, newcomm: Out<MPI_Comm>)
            => communicators::intercomm(call, (local_comm, local_leader), (peer_comm,
                remote_leader), tag, newcomm).await;
        MPI_Intercomm_create_from_groups(local_group: MPI_Group, local_leader: Int,
            remote_group: MPI_Group, remote_leader: Int, stringtag: In<Char>, info: MPI_Info,
            errhandler: MPI_Errhandler, newcomm: Out<MPI_Comm>)
            => communicators::from_groups(call, (local_group, Some(remote_group)), stringtag, info,
                errhandler, newcomm).await;
        MPI_Intercomm_merge(comm: MPI_Comm, high: Flag, newcomm: Out<MPI_Comm>)
            => communicators::merge(call, comm, high, newcomm).await;
        #[Invalidates]
        MPI_Comm_free(comm: InOut<MPI_Comm>) => communicators::free(call, comm).await;
        #[Invalidates]
        MPI_Comm_disconnect(comm: InOut<MPI_Comm>) => communicators::free(call, comm).await;

        MPI_Cart_create(comm: MPI_Comm, ndims: Int, dims: In<Int>, periods: In<Flag>, reorder: Flag,
            newcomm: Out<MPI_Comm>)
            => topologies::create(call, comm, topologies::grid(call, ndims, dims, periods)?,
                newcomm).await;
        MPI_Cart_sub(comm: MPI_Comm, remain_dims: In<Flag>, newcomm: Out<MPI_Comm>)
            => topologies::cart_sub(call, comm, remain_dims, newcomm).await;
        MPI_Graph_create(comm: MPI_Comm, nnodes: Int, indx: In<Int>, edges: In<Int>, reorder: Flag,
            newcomm: Out<MPI_Comm>)
            => topologies::create(call, comm, topologies::graph(call, nnodes, indx, edges)?,
                newcomm).await;
        MPI_Dist_graph_create(comm: MPI_Comm, n: Int, sources: In<Int>, degrees: In<Int>,
            destinations: In<Int>, weights: In<Int>, info: MPI_Info, reorder: Flag,
            newcomm: Out<MPI_Comm>)
            => topologies::distribute(call, comm, n, [sources, degrees, destinations, weights],
                newcomm).await;
        MPI_Dist_graph_create_adjacent(comm: MPI_Comm, indegree: Int, sources: In<Int>,
            sourceweights: In<Int>, outdegree: Int, destinations: In<Int>, destweights: In<Int>,
            info: MPI_Info, reorder: Flag, newcomm: Out<MPI_Comm>)
            => topologies::create(call, comm, topologies::adjacent(call, comm, (indegree, sources,
                sourceweights), (outdegree, destinations, destweights))?, newcomm).await;
    }

        // Spawning and connecting. A call of any of these stops the run.
    ; Unimplemented {
        MPI_Comm_spawn(command: In<Char>, argv: Strings, maxprocs: Int, info: MPI_Info, root: Int,
            comm: MPI_Comm, newcomm: Out<MPI_Comm>, errcodes: Out<Int>);
        MPI_Comm_spawn_multiple(count: Int, commands: Strings, argvs: StringLists,
            maxprocs: In<Int>, infos: In<MPI_Info>, root: Int, comm: MPI_Comm,
            newcomm: Out<MPI_Comm>, errcodes: Out<Int>);
        MPI_Comm_accept(port_name: In<Char>, info: MPI_Info, root: Int, comm: MPI_Comm,
            newcomm: Out<MPI_Comm>);
        MPI_Comm_connect(port_name: In<Char>, info: MPI_Info, root: Int, comm: MPI_Comm,
            newcomm: Out<MPI_Comm>);
        MPI_Comm_join(fd: Int, newcomm: Out<MPI_Comm>);
        MPI_Open_port(info: MPI_Info, port_name: Out<Char>);
        MPI_Close_port(port_name: In<Char>);
        MPI_Publish_name(service_name: In<Char>, info: MPI_Info, port_name: In<Char>);
        MPI_Unpublish_name(service_name: In<Char>, info: MPI_Info, port_name: In<Char>);
        MPI_Lookup_name(service_name: In<Char>, info: MPI_Info, port_name: Out<Char>);
    }
}
