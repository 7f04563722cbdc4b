# How each MPI call is wrapped: a pattern for its name without MPI_, MPIX_ and _c; its kind of wait
# (waits.hpp); and its rule (rules.hpp). The first match counts. @op@ is the position of the MPI_Op.

set(collectives
    "arrier|cast|atherv?|catterv?|llgatherv?|lltoall[vw]?|eighbor_(allgatherv?|alltoall[vw]?)")
set(reductions "educe|llreduce|educe_scatter(_block)?|can|xscan")

# Not wrapped: they touch nothing that the thread does, and programs call them from any thread.
# MPI_T has a thread level of its own.
set(unwrapped "T_.*|Pcontrol|Wtime|Wtick|Aint_.*|Status_[cf].*2.*|Query_.*_support"
              "GPU_query_support|Abi_.*")
# The same, but our own code calls them, or a shell must find them without an MPI.
set(harmless "Comm_rank|Comm_size|Is_thread_main|.*_f2c|Type_size|Get_(address|count|processor_name)"
             "Get_version|Get_library_version|Error_(class|string)|Initialized|Finalized")
list(JOIN unwrapped "|" unwrapped)
list(JOIN harmless "|" harmless)
# lifecycle.cpp and sessions.cpp define these.
set(by_hand "Init|Init_thread|Finalize|Query_thread|Abort|Session_(init|finalize)")
# What these record must stay true while a benchmark bypasses the other wrappers.
set(always "Win_(create.*|allocate.*|free)|.*_init|Request_free|Type_commit")

set(rules
    "${harmless}" local Harmless
    "Type_commit" local CommitType
    "Comm_set_attr|Attr_put" local "SetAttribute<ObjectKind::comm>"
    "Type_set_attr" local "SetAttribute<ObjectKind::type>"
    "Comm_free" local "FreeObject<ObjectKind::comm>"
    "Type_free" local "FreeObject<ObjectKind::type>"
    "(Comm|Win|File|Session)_create_errhandler|Errhandler_create" local CreateHandler
    "Op_create(_x)?" local CreateOp

    "Send|Rsend" send "Transfer<Direction::send>"
    "Ssend" send "Transfer<Direction::synchronous>"
    "Bsend" send SendBuffered
    "(Comm_detach_|Session_detach_)buffer|Buffer_(detach|flush)" send AwaitAnyone
    "Recv" receive "Transfer<Direction::receive>"
    "Sendrecv" receive Exchange
    "Sendrecv_replace" receive ExchangeInPlace
    "Mrecv" receive ReceiveMatched
    "Probe|Mprobe" receive Plain
    "Isend|Irsend|Ibsend" local "PostTransfer<Direction::send, false>"
    "Issend" local "PostTransfer<Direction::synchronous, false>"
    "Irecv" local "PostTransfer<Direction::receive, false>"
    "(S|Rs|Bs)end_init" local "PostTransfer<Direction::send, true>"
    "Ssend_init" local "PostTransfer<Direction::synchronous, true>"
    "Recv_init" local "PostTransfer<Direction::receive, true>"

    "I.(${reductions})" local "PostReduction<@op@, false>"
    ".(${reductions})_init" local "PostReduction<@op@, true>"
    "I.(${collectives})|Isendrecv.*|Imrecv|Comm_idup.*" local "Post<false>"
    "File_i(read|write).*_all" local "PostFileAccess<true>"
    "File_iwrite.*" local "PostFileAccess<false>"
    "File_iread.*" local "Post<false>"
    ".(${collectives})_init|P(send|recv)_init" local "Post<true>"
    "Start" local Start
    "Startall" local StartAll
    "Request_free" local FreeRequest

    "Wait" wait Wait
    "Waitall" wait WaitAll
    "Waitany" wait WaitAny
    "Waitsome" wait "Some<true>"
    "Test" test Test
    "Testall" test TestAll
    "Testany" test TestAny
    "Testsome" test "Some<false>"
    "Iprobe|Improbe|Request_get_status.*|Parrived|Win_test" test Poll

    "Win_create" collective "CreateWindow<Flavor::created>"
    "Win_allocate" collective "CreateWindow<Flavor::allocated>"
    "Win_allocate_shared" collective "CreateWindow<Flavor::shared>"
    "Win_create_dynamic" collective "CreateWindow<Flavor::dynamic>"
    "Win_free" collective FreeWindow
    "Put" rma "Access<kPut, 1, 3>"
    "Get" rma "Access<kGet, 1, 3>"
    "Accumulate" rma "Access<kPut | kAtomic, 1, 3>"
    "Get_accumulate" rma "Access<kGet | kAtomic, 4, 6>"
    "Fetch_and_op" rma "Access<kGet | kAtomic, kOneElement, 3>"
    "Compare_and_swap" rma "Access<kGet | kAtomic, kOneElement, 4>"
    "Rput" rma "PostAccess<kPut, 1, 3>"
    "Rget" rma "PostAccess<kGet, 1, 3>"
    "Raccumulate" rma "PostAccess<kPut | kAtomic, 1, 3>"
    "Rget_accumulate" rma "PostAccess<kGet | kAtomic, 4, 6>"
    "Win_lock" rma_sync Lock
    "Win_lock_all" rma_sync LockAll
    "Win_flush_local(_all)?" rma_sync "Synchronize<Step::flush_local>"
    "Win_flush(_all)?|Win_complete" rma_sync "Synchronize<Step::flush>"
    "Win_unlock(_all)?" rma_sync "Synchronize<Step::unlock>"
    "Win_fence" rma_sync Fence
    "Win_start|Win_wait" rma_sync Plain

    ".(${collectives}|${reductions})|Intercomm_.*|.*raph_create.*|Cart_(create|sub)"
    collective Plain
    "Comm_(dup.*|split.*|create(_group|_from_group)?|spawn.*|accept|connect|disconnect|join)"
    collective Plain
    "(Comm|Win)_set_info" collective Plain
    "File_open" io OpenFile
    "File_close" io CloseFile
    "File_(sync|set_(view|size|info|atomicity)|preallocate|seek_shared|read.*|write.*)" io Plain
    ".*" local Plain)
