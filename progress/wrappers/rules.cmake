# How each MPI call is wrapped: a pattern for its name without MPI_, MPIX_ and _c; its CallKind; and
# its rule (rules.hpp). The first match counts. @at@ becomes the Shape of the call's parameters.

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

set(rules
    "${harmless}" local Harmless
    "Init|Init_thread" local Initialize
    "Finalize" local Finalize
    "Query_thread" local QueryThread
    "Abort" local Abort
    "Session_finalize" local EndSession
    "Async_start" local RunsInEveryPoll
    "Start_progress_thread" local StartsOwnThread

    "Type_commit" local CommitType
    "Type_create_keyval" local CreateTypeKey
    "Type_(create_)?struct" local CreateStruct
    "Type_(contiguous|dup|(create_)?h?(vector|indexed(_block)?)|create_(subarray|darray|resized))"
    local "CreateType<@at@>"
    "Comm_set_attr|Attr_put" local "SetAttribute<ObjectKind::comm>"
    "Type_set_attr" local "SetAttribute<ObjectKind::type>"
    "Comm_free" local "FreeObject<ObjectKind::comm>"
    "Comm_disconnect" collective "FreeObject<ObjectKind::comm>"
    "Type_free" local "FreeObject<ObjectKind::type>"
    "(Comm|Win|File|Session)_create_errhandler(_x)?|Errhandler_create" local CreateHandler
    "Op_create(_x)?" local CreateOp

    "Send|[RS]send|(Comm_detach_|Session_detach_)buffer|Buffer_(detach|flush)" send "Names<@at@>"
    "Bsend" send "SendBuffered<@at@>"
    "Recv|Sendrecv(_replace)?|Mrecv|Probe|Mprobe" receive "Names<@at@>"
    "I[rbs]?send" local "Post<@at@, Demand::kSends>"
    "Im?recv" local "Post<@at@, Demand::kReceives>"
    "Isendrecv.*" local "Post<@at@, Demand::kMessages>"
    "Rput|Rget|R(get_)?accumulate" rma "Post<@at@, Demand::kSends>"
    "(S|[RBS]s)end_init" local "Post<@at@, Demand::kSends, true>"
    "Recv_init" local "Post<@at@, Demand::kReceives, true>"
    "P(send|recv)_init|.(${collectives}|${reductions})_init" local "Post<@at@, Demand::kRounds, true>"
    "I.(${collectives}|${reductions})|Comm_idup.*|File_i(read|write).*"
    local "Post<@at@, Demand::kRounds>"
    "Grequest_start" local "Post<Shape{}, 0>"
    "Start|Startall" local Start
    "Request_free" local FreeRequest

    "Wait|Waitall" wait "Complete<@at@>"
    "Wait(any|some)" wait "CompleteSome<@at@>"
    "Test|Testall" test "Complete<@at@>"
    "Test(any|some)" test "CompleteSome<@at@>"
    "Iprobe|Improbe|Request_get_status.*|Parrived|Win_test" test "Names<@at@>"

    "Win_(create(_dynamic)?|allocate(_shared)?)" collective CreateWindow
    "Win_free" collective FreeWindow
    "Put|Get|(Get_a|A)ccumulate|Fetch_and_op|Compare_and_swap" rma "Names<@at@>"
    "Win_(flush.*|(un)?lock.*)" rma_sync "Names<@at@>"
    "Win_fence|Win_wait" rma_sync "As<Role::everyone>"
    "Win_start|Win_complete" rma_sync "As<Role::partner>"

    ".(${collectives}|${reductions})|Intercomm_.*|.*raph_create.*|Cart_(create|sub)"
    collective Plain
    "Comm_(dup.*|split.*|create(_group|_from_group)?|spawn.*|accept|connect|join)" collective Plain
    "(Comm|Win)_set_info" collective Plain
    "File_(open|close|sync|set_(view|size|info|atomicity)|preallocate|seek_shared|read.*|write.*)"
    io Plain
    # Those that a program may well make in its inner loops.
    "(Un)?[Pp]ack(_size)?|Cart_.*|Win_sync|Pready.*|Test_cancelled|Get_elements.*|Type_.*|Group_.*"
    local Quick
    "(Comm|Win)_get_attr|Comm_(test_inter|remote_size)|Reduce_local|Cancel|.*_c2f" local Quick
    ".*" local Plain)
