module chi_bit(input a, b, c, output y);
  assign y = a ^ (~b & c);
endmodule
