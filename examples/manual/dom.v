// A domain-oriented AND of two shares, mapped to cells.lib
module dom(input clk, input [1:0] a, b, input r, output [1:0] c);
  wire [1:0] own, other, masked, held_own, held_masked;
  for (genvar i = 0; i < 2; i = i + 1) begin : share
    AND inner(.A(a[i]), .B(b[i]), .Y(own[i])), outer(.A(a[i]), .B(b[1 - i]), .Y(other[i]));
    XOR refresh(.A(other[i]), .B(r), .Y(masked[i]));
    DFF first(.CK(clk), .D(own[i]), .Q(held_own[i])), second(.CK(clk), .D(masked[i]), .Q(held_masked[i]));
    XOR sum(.A(held_own[i]), .B(held_masked[i]), .Y(c[i]));
  end
endmodule
