// chi, mapped to cells.lib
module chi(input [2:0] x, output [2:0] y);
  wire [2:0] n, p;
  INV i0(.A(x[0]), .Y(n[0])), i1(.A(x[1]), .Y(n[1])), i2(.A(x[2]), .Y(n[2]));
  AND a0(.A(n[1]), .B(x[2]), .Y(p[0])), a1(.A(n[2]), .B(x[0]), .Y(p[1])), a2(.A(n[0]), .B(x[1]), .Y(p[2]));
  XOR x0(.A(x[0]), .B(p[0]), .Y(y[0])), x1(.A(x[1]), .B(p[1]), .Y(y[1])), x2(.A(x[2]), .B(p[2]), .Y(y[2]));
endmodule
