-- The least that passes for a CM, on bare MADs: a REP for each REQ, and a DREP for each DREQ.
library ieee;
use ieee.std_logic_1164.all;
use work.fpgacm_wire_pkg.all;

entity small_cm is
  port (
    clk, forgets_tid     : in  std_logic;
    rx_tdata             : in  std_logic_vector(31 downto 0);
    rx_tlast, rx_tvalid  : in  std_logic;
    rx_tready            : out std_logic;
    tx_tdata             : out std_logic_vector(31 downto 0);
    tx_tlast, tx_tvalid  : out std_logic;
    tx_tready            : in  std_logic
  );
end;

architecture rtl of small_cm is
  subtype mad is std_logic_vector(8 * MAD_SIZE - 1 downto 0);

  signal question, answer : mad := (others => '0');
  signal is_whole         : boolean := false;
  signal words_left       : natural range 0 to MAD_SIZE / 4 := 0;

  function swapped(word : std_logic_vector(31 downto 0)) return std_logic_vector is
  begin
    return word(7 downto 0) & word(15 downto 8) & word(23 downto 16) & word(31 downto 24);
  end;
begin
  rx_tready <= '1' when words_left = 0 and not is_whole else '0';
  tx_tvalid <= '1' when words_left > 0 else '0';
  tx_tlast  <= '1' when words_left = 1 else '0';
  tx_tdata  <= swapped(answer(mad'high downto mad'high - 31));

  process (clk)
    variable made : mad;
    impure function field(lsb, bits : natural) return std_logic_vector is
    begin
      return question(lsb + bits - 1 downto lsb);
    end;
    procedure put(lsb : natural; value : std_logic_vector) is
    begin
      made(lsb + value'length - 1 downto lsb) := value;
    end;
  begin
    if rising_edge(clk) then
      is_whole <= false;
      if is_whole then
        made := (others => '0');
        put(MAD_HEADER_TID_MAD_LSB, field(MAD_HEADER_TID_MAD_LSB, 128));
        if forgets_tid = '1' then
          put(MAD_HEADER_TID_MAD_LSB, x"00000000");
        end if;
        put(REP_LOCAL_COMM_ID_MAD_LSB, x"0000beef");
        put(REP_REMOTE_COMM_ID_MAD_LSB, field(REQ_LOCAL_COMM_ID_MAD_LSB, 32));
        if field(MAD_HEADER_ATTRIBUTE_ID_MAD_LSB, 16) = CM_ATTRIBUTE_REQ then
          put(MAD_HEADER_ATTRIBUTE_ID_MAD_LSB, CM_ATTRIBUTE_REP);
          put(REP_LOCAL_QPN_MAD_LSB, x"000123");
          put(REP_LOCAL_CA_GUID_MAD_LSB, x"0200000000000002");
          words_left <= MAD_SIZE / 4;
        elsif field(MAD_HEADER_ATTRIBUTE_ID_MAD_LSB, 16) = CM_ATTRIBUTE_DREQ then
          put(MAD_HEADER_ATTRIBUTE_ID_MAD_LSB, CM_ATTRIBUTE_DREP);
          words_left <= MAD_SIZE / 4;
        end if;
        answer <= made;
      elsif words_left > 0 then
        if tx_tready = '1' then
          answer     <= answer(mad'high - 32 downto 0) & x"00000000";
          words_left <= words_left - 1;
        end if;
      elsif rx_tvalid = '1' then
        question <= question(mad'high - 32 downto 0) & swapped(rx_tdata);
        is_whole <= rx_tlast = '1';
      end if;
    end if;
  end process;
end;
