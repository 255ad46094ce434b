; A patch point and a statepoint, whose recorded values may stay in memory.
target triple = "x86_64-unknown-linux-gnu"
declare void @g()

define i64 @patch(ptr %p, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %on_stack) {
  %v0 = load volatile i64, ptr %p
  %v1 = load volatile i64, ptr %p
  %v2 = load volatile i64, ptr %p
  %v3 = load volatile i64, ptr %p
  %v4 = load volatile i64, ptr %p
  %v5 = load volatile i64, ptr %p
  %r = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 1, i32 16, ptr null, i32 1, i64 %v0, i64 %v1, i64 %v2, i64 %v3, i64 %v4, i64 %v5, i64 %on_stack)
  ret i64 %r
}

define void @collect(ptr %p, ptr addrspace(1) %a, ptr addrspace(1) %b, ptr addrspace(1) %c) gc "statepoint-example" {
  %d = load ptr addrspace(1), ptr %p
  %v = load volatile i64, ptr %p
  %t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @g, i32 0, i32 0, i32 0, i32 0) ["deopt"(i64 %v), "gc-live"(ptr addrspace(1) %a, ptr addrspace(1) %b, ptr addrspace(1) %c, ptr addrspace(1) %d)]
  %new_a = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %t, i32 0, i32 0)
  store volatile ptr addrspace(1) %new_a, ptr %p
  %new_b = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %t, i32 1, i32 1)
  store volatile ptr addrspace(1) %new_b, ptr %p
  %new_c = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %t, i32 2, i32 2)
  store volatile ptr addrspace(1) %new_c, ptr %p
  %new_d = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %t, i32 3, i32 3)
  store volatile ptr addrspace(1) %new_d, ptr %p
  ret void
}
