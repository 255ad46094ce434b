; A guaranteed tail call that needs more argument space than its caller has. MIR omits the difference.
@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)

define tailcc i32 @long_list(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h, i32 %i, i32 %j, i32 %k, i32 %l) noinline {
  %1 = mul i32 %a, %l
  %2 = add i32 %1, %k
  call i32 (ptr, ...) @printf(ptr @format, i32 %2)
  %4 = add i32 %2, %i
  ret i32 %4
}

define tailcc i32 @short_list(i32 %a) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i32 %a)
  %2 = tail call tailcc i32 @long_list(i32 %a, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12)
  ret i32 %2
}

define i32 @main(i32 %count) {
  %1 = call tailcc i32 @short_list(i32 %count)
  %2 = add i32 %1, %count
  call i32 (ptr, ...) @printf(ptr @format, i32 %2)
  ret i32 0
}
