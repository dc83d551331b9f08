; Runs lists of launches without Python. native.py writes the records and calls these functions.

; A launch is followed by its frame. A record with no `work` repeats the `size` bytes of records that follow it.
;                work  size  count  chunk  threads  stride of the scratch memory
%Record = type { ptr,  i64,  i64,   i64,   i64,     i64 }

; What the threads of one launch share. The frame's copy follows, and then each thread's scratch memory.
;               next item, alone in its cache line  record  stop flag  scratch  padding    frame
%Arena = type { i64, [7 x i64],                     ptr,    ptr,       ptr,     [5 x i64], i8 }

declare ptr @memcpy(ptr, ptr, i64)
declare i64 @llvm.usub.sat.i64(i64, i64)
declare i64 @llvm.umax.i64(i64, i64)

; The frame is copied, so that one record can serve several calls at once, each with its own stop flag.
define void @shdr_begin(ptr %record, ptr %stop, ptr %arena) {
  %size_at = getelementptr %Record, ptr %record, i64 0, i32 1
  %size = load i64, ptr %size_at
  %original = getelementptr %Record, ptr %record, i64 1
  %frame = getelementptr %Arena, ptr %arena, i64 0, i32 6
  call ptr @memcpy(ptr %frame, ptr %original, i64 %size)
  store ptr %stop, ptr %frame
  %beyond = add i64 %size, 63
  %rounded = and i64 %beyond, -64
  %scratch = getelementptr i8, ptr %frame, i64 %rounded
  %record_at = getelementptr %Arena, ptr %arena, i64 0, i32 2
  %stop_at = getelementptr %Arena, ptr %arena, i64 0, i32 3
  %scratch_at = getelementptr %Arena, ptr %arena, i64 0, i32 4
  store i64 0, ptr %arena
  store ptr %record, ptr %record_at
  store ptr %stop, ptr %stop_at
  store ptr %scratch, ptr %scratch_at
  ret void
}

; One thread's part of a launch: it takes chunks of items, in rising order, until there are none left.
; Chunks start long, which prefetching needs, and shrink to `chunk`, so that the threads finish together.
define void @shdr_claim(ptr %arena, i64 %thread) {
entry:
  %record_at = getelementptr %Arena, ptr %arena, i64 0, i32 2
  %stop_at = getelementptr %Arena, ptr %arena, i64 0, i32 3
  %scratch_at = getelementptr %Arena, ptr %arena, i64 0, i32 4
  %frame = getelementptr %Arena, ptr %arena, i64 0, i32 6
  %record_ptr = load ptr, ptr %record_at
  %stop = load ptr, ptr %stop_at
  %all_scratch = load ptr, ptr %scratch_at
  %record = load %Record, ptr %record_ptr
  %work = extractvalue %Record %record, 0
  %items = extractvalue %Record %record, 2
  %shortest = extractvalue %Record %record, 3
  %threads = extractvalue %Record %record, 4
  %parts = mul i64 %threads, 6
  %stride = extractvalue %Record %record, 5
  %skipped = mul i64 %thread, %stride
  %scratch = getelementptr i8, ptr %all_scratch, i64 %skipped
  br label %claim
claim:
  %taken = load atomic i64, ptr %arena monotonic, align 8
  %remaining = call i64 @llvm.usub.sat.i64(i64 %items, i64 %taken)
  %part = udiv i64 %remaining, %parts
  %chunk = call i64 @llvm.umax.i64(i64 %part, i64 %shortest)
  %start = atomicrmw add ptr %arena, i64 %chunk monotonic
  %flag = load atomic i32, ptr %stop monotonic, align 4
  %running = icmp eq i32 %flag, 0
  %left = icmp ult i64 %start, %items
  %go = and i1 %running, %left
  br i1 %go, label %run, label %done
run:
  %full = add i64 %start, %chunk
  %fits = icmp ult i64 %full, %items
  %end = select i1 %fits, i64 %full, i64 %items
  call void %work(ptr %frame, ptr %scratch, i64 %start, i64 %end)
  br label %claim
done:
  ret void
}

; `driver(task, arena, threads)` calls `task(arena, thread)` on each thread. It may be null if no record needs it.
define void @shdr_run(ptr %records, i64 %length, ptr %stop, ptr %arena, ptr %driver) {
entry:
  br label %next
next:
  %offset = phi i64 [0, %entry], [%following, %advance]
  %flag = load atomic i32, ptr %stop monotonic, align 4
  %running = icmp eq i32 %flag, 0
  %left = icmp ult i64 %offset, %length
  %go = and i1 %running, %left
  br i1 %go, label %read, label %done
read:
  %record_ptr = getelementptr i8, ptr %records, i64 %offset
  %body = getelementptr %Record, ptr %record_ptr, i64 1
  %record = load %Record, ptr %record_ptr
  %work = extractvalue %Record %record, 0
  %size = extractvalue %Record %record, 1
  %count = extractvalue %Record %record, 2
  %threads = extractvalue %Record %record, 4
  %repeats = icmp eq ptr %work, null
  br i1 %repeats, label %lap, label %launch
lap:
  %laps = phi i64 [0, %read], [%more_laps, %repeat]
  %flag_now = load atomic i32, ptr %stop monotonic, align 4
  %still_running = icmp eq i32 %flag_now, 0
  %laps_left = icmp ult i64 %laps, %count
  %again = and i1 %still_running, %laps_left
  br i1 %again, label %repeat, label %advance
repeat:
  call void @shdr_run(ptr %body, i64 %size, ptr %stop, ptr %arena, ptr %driver)
  %more_laps = add i64 %laps, 1
  br label %lap
launch:
  call void @shdr_begin(ptr %record_ptr, ptr %stop, ptr %arena)
  %alone = icmp ule i64 %threads, 1
  br i1 %alone, label %here, label %everywhere
here:
  call void @shdr_claim(ptr %arena, i64 0)
  br label %advance
everywhere:
  call void %driver(ptr @shdr_claim, ptr %arena, i64 %threads)
  br label %advance
advance:
  %header = ptrtoint ptr getelementptr (%Record, ptr null, i64 1) to i64
  %whole = add i64 %header, %size
  %following = add i64 %offset, %whole
  br label %next
done:
  ret void
}

; Python runs its signal handlers only between calls, so for the length of this one Ctrl-C sets the stop flag instead.
; Only the main thread comes here. A `struct sigaction` starts with its handler, and zeros suit the rest of it.
@guarded_stop = internal global ptr null

define internal void @on_interrupt(i32 %signal) {
  %stop = load volatile ptr, ptr @guarded_stop
  store atomic i32 2, ptr %stop monotonic, align 4
  ret void
}

@sigaction_address = global ptr null

define void @shdr_run_guarded(ptr %records, i64 %length, ptr %stop, ptr %arena, ptr %driver) {
  %ours = alloca [32 x i64]
  %theirs = alloca [32 x i64]
  %sigaction = load ptr, ptr @sigaction_address
  store [32 x i64] zeroinitializer, ptr %ours
  store ptr @on_interrupt, ptr %ours
  store volatile ptr %stop, ptr @guarded_stop
  call i32 %sigaction(i32 2, ptr %ours, ptr %theirs)
  call void @shdr_run(ptr %records, i64 %length, ptr %stop, ptr %arena, ptr %driver)
  call i32 %sigaction(i32 2, ptr %theirs, ptr null)
  ret void
}
