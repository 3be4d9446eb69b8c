// This goes inside fpgacm_dcqcn.

logic has_begun = 0;
always @(posedge clk) has_begun <= 1;
always @* assume (has_begun || clear);

// The property: no run of notifications stops the stream, and no climb passes the limit.
always @* if (has_begun) assert (rate != 0 && rate <= MOST);

// What else always holds, which induction needs to know.
always @* begin
  if (has_begun && (step_q == MULTIPLY || step_q == CUT)) assert (product_q <= rate_q);
  if (has_begun) assert (target_q <= MOST + (step_q == BOUND ? HYPER_STEP : 0));
end
