-- Every MPI call, in order of start.
--
-- A MB is 1,000,000 bytes. An MPI_Sendrecv whose two messages differ has a row for each.
--
-- @report
-- @column "Start (ns)" INTEGER ns: When it began.
-- @column "End (ns)" INTEGER ns: When it ended.
-- @column "Duration (ns)" INTEGER ns: How long it took.
-- @column Event TEXT: The function.
-- @column Pid INTEGER: Its process.
-- @column Tid INTEGER: Its thread.
-- @column Tag INTEGER: The message's tag.
-- @column Rank INTEGER: The rank that made the call.
-- @column PeerRank INTEGER: The other rank of a point-to-point call.
-- @column RootRank INTEGER: The root rank of a collective.
-- @column "Size (MB)" REAL: The size of a point-to-point message.
-- @column "CollSendSize (MB)" REAL: What a collective sent.
-- @column "CollRecvSize (MB)" REAL: What a collective received.
-- @decimals 3: Size (MB), CollSendSize (MB), CollRecvSize (MB)
-- @needs selected_mpi_event
SELECT e.ts, e.ts + e.dur, e.dur, e.name, p.pid, t.tid, e.tag, e.rank, e.peer, e.root,
       iif(e.source = 'collectives', NULL, e.bytes / 1e6), iif(e.source = 'collectives', e.bytes / 1e6, NULL),
       e.recv_bytes / 1e6
FROM selected_mpi_event e
LEFT JOIN thread t ON t.id = e.itid
LEFT JOIN process p ON p.id = t.ipid
ORDER BY e.slice_id
