// Multiplication in GF(4) with three ANDs
module karatsuba(input [1:0] a, b, output [1:0] y);
  wire low = a[0] & b[0], high = a[1] & b[1], middle = ^a & ^b;
  assign y = {middle ^ low, low ^ high};
endmodule
