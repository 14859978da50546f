// chi in two stages
module pipelined(input clk, input [2:0] x, output reg [2:0] y);
  reg [2:0] held, product;
  always @(posedge clk) begin
    held <= x;
    product <= ~{x[0], x[2:1]} & {x[1:0], x[2]};
    y <= held ^ product;
  end
endmodule
