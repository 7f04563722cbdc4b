# How each MPI call is wrapped: a pattern for its name without MPI_, MPIX_ and _c; its kind of wait
# (waits.hpp); and its rule (rules.hpp). The first match counts. @op@ is the position of the MPI_Op.

set(collectives
    "arrier|cast|atherv?|catterv?|llgatherv?|lltoall[vw]?|eighbor_(allgatherv?|alltoall[vw]?)")
set(reductions "educe|llreduce|educe_scatter(_block)?|can|xscan")

# Not wrapped: they touch nothing that the thread does, and programs call them from any thread.
# MPI_T has a thread level of its own.
set(unwrapped "T_.*|Pcontrol|Wtime|Wtick|Aint_.*|Status_[cf].*2.*|Query_.*_support"
              "GPU_query_support|Abi_.*")
# The same, but our own code calls some, and so needs a way to them.
set(harmless "Comm_rank|Comm_size|Is_thread_main|.*_f2c|Type_size|Get_(address|count|processor_name)"
             "Get_version|Get_library_version|Error_(class|string)|Initialized|Finalized")
list(JOIN unwrapped "|" unwrapped)
list(JOIN harmless "|" harmless)
# What these record must stay true while a benchmark bypasses the other wrappers.
set(always "Win_(create(_dynamic)?|allocate.*|free)|.*_init|Request_free|Type_commit")

set(rules
    "${harmless}" local Harmless
    "Init|Init_thread" local Initialize
    "Finalize" local Finalize
    "Query_thread" local QueryThread
    "Abort" local Abort
    "Session_init" local BeginSession
    "Session_finalize" local EndSession
    "Async_start" local RunsInEveryPoll

    "Type_commit" local CommitType
    "Comm_set_attr|Attr_put" local "SetAttribute<ObjectKind::comm>"
    "Type_set_attr" local "SetAttribute<ObjectKind::type>"
    "Comm_free" local "FreeObject<ObjectKind::comm>"
    "Type_free" local "FreeObject<ObjectKind::type>"
    "(Comm|Win|File|Session)_create_errhandler|Errhandler_create" local CreateHandler
    "Comm_set_errhandler|Errhandler_set" local SetHandler
    "Op_create(_x)?" local CreateOp
    "Info_.*|Errhandler_free|(Add|Remove)_error_.*" local AtAnyTime

    "Send|Rsend" send "Transfer<Need::message>"
    "Ssend" send "Transfer<Need::synchronous>"
    "Bsend" send SendBuffered
    "(Comm_detach_|Session_detach_)buffer|Buffer_(detach|flush)" send AwaitAnyone
    "Recv" receive "Transfer<Need::message>"
    "Sendrecv" receive Exchange
    "Sendrecv_replace" receive ExchangeInPlace
    "Mrecv" receive ReceiveMatched
    "Probe|Mprobe" receive Plain
    "Isend|Irsend|Ibsend" local "PostTransfer<Need::message, false>"
    "Issend" local "PostTransfer<Need::synchronous, false>"
    "Irecv" local "PostTransfer<Need::message, false>"
    "(S|Rs|Bs)end_init" local "PostTransfer<Need::message, true>"
    "Ssend_init" local "PostTransfer<Need::synchronous, true>"
    "Recv_init" local "PostTransfer<Need::message, true>"

    "I.(${reductions})" local "Post<false, @op@>"
    ".(${reductions})_init" local "Post<true, @op@>"
    "I.(${collectives})|Isendrecv.*|Imrecv|Comm_idup.*" local "Post<false>"
    "File_i(read|write).*" local PostFileAccess
    ".(${collectives})_init|P(send|recv)_init" local "Post<true>"
    "Start" local Start
    "Startall" local StartAll
    "Request_free" local FreeRequest

    "Wait" wait WaitOne
    "Waitall" wait WaitAll
    "Waitany" wait WaitAny
    "Waitsome" wait Some
    "Test" test Test
    "Testall" test TestAll
    "Testany" test TestAny
    "Testsome" test Some
    "Iprobe|Improbe|Request_get_status.*|Parrived|Win_test" test Poll

    "Win_(create(_dynamic)?|allocate(_shared)?)" collective CreateWindow
    "Win_free" collective FreeWindow
    "Put|Get|Accumulate|Fetch_and_op" rma Access<3>
    "Compare_and_swap" rma Access<4>
    "Get_accumulate" rma Access<6>
    "Rput|Rget|Raccumulate" rma PostAccess<3>
    "Rget_accumulate" rma PostAccess<6>
    "Win_lock" rma_sync Lock
    "Win_(un)?lock_all" rma_sync LockAll
    "Win_flush_local(_all)?" rma_sync Flush<false>
    "Win_flush(_all)?|Win_unlock|Win_complete" rma_sync Flush<true>
    "Win_fence" rma_sync Fence
    "Win_start|Win_wait" rma_sync Plain

    ".(${collectives}|${reductions})|Intercomm_.*|.*raph_create.*|Cart_(create|sub)"
    collective Plain
    "Comm_(dup.*|split.*|create(_group|_from_group)?|spawn.*|accept|connect|disconnect|join)"
    collective Plain
    "(Comm|Win)_set_info" collective Plain
    "File_(open|close|sync|set_(view|size|info|atomicity)|preallocate|seek_shared|read.*|write.*)" io Plain
    ".*" local Plain)
