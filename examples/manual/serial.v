// Horner's rule in GF(16): one bit of b per cycle, highest first
module serial(input clk, rst_n, input [3:0] a, input digit, output reg [3:0] acc, output done);
  reg [2:0] count;
  assign done = count == 4;
  always @(posedge clk or negedge rst_n)
    if (!rst_n) begin acc <= 0; count <= 0; end
    else begin acc <= {acc[2:0], 1'b0} ^ (acc[3] ? 4'h3 : 4'h0) ^ (digit ? a : 4'h0); count <= count + 1; end
endmodule
